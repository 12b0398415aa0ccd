"""Finds a summary that was paid for while the client went on sending the full history."""

from collections.abc import Iterator
from datetime import timedelta

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.timeline.steps import Step
from compactview.history.text import counted

# A client that compacts in the background may well send one more request with the old history.
MIN_CALLS_WITHOUT_SUMMARY = 2


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    summary = compaction.summary
    if summary is None or summary.message.block is None:
        return
    if compaction.mechanism == "on-demand" and compaction.requests_with_summary:
        return
    stayed = [step for step in compaction.without_block if step.ordinary and compaction.is_repeated_in(step.seen)]
    if compaction.mechanism == "on-demand":
        stayed = [step for step in stayed if _started_after(step, compaction.step)]
        if len(stayed) < MIN_CALLS_WITHOUT_SUMMARY:
            return
        message = (
            f"The summary is never sent: {counted(len(stayed), 'call')} went on with the full history. A "
            "swap may still be pending."
        )
    elif stayed:
        message = (
            f"The reply came back without its compaction block, so {counted(len(stayed), 'call')} read the "
            "full history again."
        )
    else:
        return
    yield RuleFinding(
        message=message,
        step=stayed[0],
        cost=compaction.cost,
        cause=_first_unused(compaction).id,
        evidence=evidence([summary]),
    )


def _started_after(step: Step, request: Step) -> bool:
    """Return whether the call began after the response to `request` had arrived. Undated calls count as later."""
    if step.call.started_at is None or request.call.started_at is None:
        return True
    return step.call.started_at >= request.call.started_at + timedelta(milliseconds=request.call.duration_ms or 0)


def _first_unused(compaction: AnalysedCompaction) -> AnalysedCompaction:
    """Return the first in a run of unused summaries, so that a client that strips every block gets one finding."""
    index = compaction.index
    while (expected := index.expected_by(compaction.step)) and expected is not index.carried_by(compaction.step):
        compaction = expected
    return compaction


RULE = Rule(
    code="summary-unused",
    title="Summary never used",
    group="swap",
    severity="warning",
    finds="A client that stays on the full history: it returns a threshold reply without its block, "
    "or starts two requests after an on-demand summary arrived and never sends that summary.",
    matters="The summary was paid for, and every later call still pays for the whole history.",
    fix="On demand, swap the block in for the messages it summarises. With a threshold, keep the whole reply in "
    "the history, block included.",
    check_compaction=check_compaction,
    shows_request=True,
)
