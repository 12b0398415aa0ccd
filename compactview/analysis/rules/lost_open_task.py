"""Finds unfinished to-do items of which a compaction left no trace."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import ANY_CLIENT, EvidenceItem, Rule, RuleFinding, SummaryAdvice
from compactview.analysis.secrets import shorten
from compactview.analysis.statements.compactions import messages_after
from compactview.analysis.summaries.tasks import missing_tasks
from compactview.analysis.text.languages import why_not_compared
from compactview.analysis.text.sentences import closest_sentence
from compactview.analysis.text.summary_wrappers import is_cut_short, without_wrapper
from compactview.history.text import clean


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    if compaction.summary is None or not compaction.swapped or is_cut_short(compaction.summary.message.text):
        return
    summary = without_wrapper(compaction.summary.message.text)
    history = {entry.origin: entry.message for entry in compaction.timeline.at(compaction.replaced)}
    system = (compaction.next_request or compaction.step).call.system
    lost = missing_tasks(history, messages_after(compaction), summary, system)
    if not lost or why_not_compared([*(task.wording for task in lost), *(m.words for m in history.values())], summary):
        return
    what = "the open task" if len(lost) == 1 else f"{len(lost)} open tasks, among them"
    message = f"No trace found of {what}: “{shorten(lost[0].wording, 200)}”"
    if closest := closest_sentence(lost[0].wording, summary):
        message += f" The summary's closest sentence: “{shorten(closest, 140)}”"
    evidence = [EvidenceItem(position=task.position, index=None, label=clean(task.wording)) for task in lost]
    yield RuleFinding(message=message, evidence=evidence)


RULE = Rule(
    code="lost-open-task",
    title="No trace of an open task",
    group="meaning",
    severity="warning",
    finds="An unfinished item of a to-do tool's latest list whose words are in neither the summary, the kept tail "
    "nor the system prompt, and that the summary does not name by its number. A heuristic.",
    matters="The agent may report the work as done without it. This is judged by words alone, so read the summary.",
    fix="Send the to-do list again after the swap, or ask in the instructions for every unfinished item.",
    client_fixes={ANY_CLIENT: "Remind the agent of the task. For long work, have it keep its plan in a file."},
    check_compaction=check_compaction,
    links_to_instructions=True,
    summary_advice=SummaryAdvice(
        "Open tasks",
        "List every unfinished task, including those that were put off until later.",
        order=40,
        quotes=True,
    ),
)
