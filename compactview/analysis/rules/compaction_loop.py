"""Finds summaries that follow each other closely because the context fills again at once."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import ANY_CLIENT, Rule, RuleFinding, evidence
from compactview.analysis.secrets import shorten
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.calls import CLAUDE_CODE
from compactview.history.values import as_text

MAX_CALLS_APART = 3


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    run = [compaction]
    while (earlier := run[-1].previous) is not None and _follows_closely(run[-1], earlier):
        run.append(earlier)
    if compaction.summary is None or len(run) < 3:
        return
    # The first summary was needed, so it is not waste. A loop shows only at the third, whose finding therefore
    # includes the cost of the second.
    costs = [cost for each in run[: 2 if len(run) == 3 else 1] if (cost := each.cost) is not None]
    largest = _largest(compaction, run[1])
    refill = f" What refills the context most is {_describe(largest, compaction)}." if largest else ""
    yield RuleFinding(
        message=f"Three summaries in a row, each within {MAX_CALLS_APART} calls of the one before.{refill}",
        cost=sum(costs) if costs else None,
        cause=run[-1].id,
        evidence=evidence([largest] if largest else []),
    )


def _follows_closely(compaction: AnalysedCompaction, earlier: AnalysedCompaction) -> bool:
    between = (step for step in earlier.requests_with_summary if step.ordinary and step.number < compaction.step.number)
    return sum(1 for _ in between) < MAX_CALLS_APART


def _largest(compaction: AnalysedCompaction, earlier: AnalysedCompaction) -> TimelineEntry | None:
    """Return the largest message that was summarised.

    If the earlier compaction at least halved the context, its summary and its tail are not candidates.
    """
    left, full = earlier.tokens_after, compaction.tokens_before
    entries = compaction.timeline.at(compaction.replaced)
    if left and full and 2 * left < full:
        entries = (entry for entry in entries if not entry.is_summary and entry.position not in earlier.kept)
    return max(entries, key=lambda entry: entry.message.size, default=None)


def _describe(entry: TimelineEntry, compaction: AnalysedCompaction) -> str:
    if entry.is_summary:
        return "the summary itself"
    calls = (call for other in compaction.timeline.at(compaction.replaced) for call in other.message.tool_calls.items())
    if name := next((as_text(call.get("name")) for tool, call in calls if tool in entry.message.tool_results), ""):
        return f"a result of {shorten(name, 60)} (#{entry.origin})"
    kept = compaction.previous is not None and entry.position in compaction.previous.kept
    return f"message #{entry.origin}{', in the kept tail' if kept else ''}"


RULE = Rule(
    code="compaction-loop",
    title="Compaction loop",
    group="waste",
    severity="warning",
    finds="Three successful summaries in a row, each within three calls of the one before. "
    "Its cost is that of every summary in the run but the first.",
    matters="The context fills again at once, so the agent pays for summary after summary, and each loses detail.",
    fix="Cap or page what refills the context, keep a shorter tail, or raise the trigger.",
    client_fixes={
        CLAUDE_CODE: "Have the agent read large files in parts or in a subagent, and shorten what every context starts "
        "with. `/context` shows what that is.",
        ANY_CLIENT: "Have the agent read large files in parts, and shorten what every context starts with.",
    },
    check_compaction=check_compaction,
)
