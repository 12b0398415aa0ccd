from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.meaning.retellings import no_trace, retelling


def check(compaction: AnalysedCompaction) -> list[RuleFinding]:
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
    check=check,
)
