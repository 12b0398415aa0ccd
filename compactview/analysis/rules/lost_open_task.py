"""Finds unfinished to-do items of which a compaction left no trace."""

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import Rule, RuleFinding, SummaryAdvice
from compactview.analysis.summaries.retellings import no_trace, retelling


def check_compaction(compaction: AnalysedCompaction) -> list[RuleFinding]:
    retold = retelling(compaction)
    return no_trace(retold, retold.lost_tasks, "the open task", "open tasks") if retold else []


RULE = Rule(
    code="lost-open-task",
    title="No trace of an open task",
    group="meaning",
    severity="warning",
    finds="An unfinished item of a to-do tool's latest list whose words are in neither the summary, the kept tail "
    "nor the system prompt. A heuristic.",
    matters="The agent may report the work as done without it. This is judged by words alone, so read the summary.",
    fix="Send the to-do list again after the swap, or ask in the instructions for every unfinished item.",
    check_compaction=check_compaction,
    links_to_instructions=True,
    summary_advice=SummaryAdvice(
        "Open tasks",
        "List every unfinished task, including those that were put off until later.",
        order=40,
        quotes=True,
    ),
)
