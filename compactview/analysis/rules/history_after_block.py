"""Finds summarised messages that are sent again after the block that replaces them."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.timeline.matching import is_distinctive
from compactview.analysis.timeline.positions import Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.analysis.timeline.timeline import Timeline
from compactview.history.text import counted
from compactview.pricing.money import dollars


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    if compaction.summary is None or compaction.summary.message.block is None:
        return
    repeats = (
        (step, step.seen.within(compaction.replaced)) for step in compaction.requests_with_summary if step.accepted
    )
    mistaken = [(step, twice) for step, twice in repeats if is_mistake(compaction, step, twice)]
    if not mistaken:
        return
    costs = [cost for step, twice in mistaken if (cost := _share_of_prompt(compaction, step, twice)) is not None]
    first, twice = mistaken[0]
    paid = f"cost about {dollars(sum(costs))} extra" if costs else "went on"
    yield RuleFinding(
        message=f"The block is followed by {counted(compaction.timeline.count(twice), 'message')} that it summarises. "
        f"That {paid} over {counted(len(mistaken), 'call')}.",
        step=first,
        cost=sum(costs) if costs else None,
        evidence=evidence(compaction.timeline.at(twice)),
    )


def is_mistake(compaction: AnalysedCompaction, step: Step, twice: Positions) -> bool:
    """Return whether the request was wrong to send the summarised messages at the positions `twice` again."""
    timeline = compaction.timeline
    replies = [entry for entry in timeline.at(twice) if entry.message.voice == "assistant"]
    everything = len(replies) > 2 and timeline.count(twice) == timeline.count(compaction.replaced)
    if not everything and not any(_is_unmistakable(reply, step, timeline) for reply in replies):
        return False
    # A client pauses after a threshold compaction in order to put the latest turns back. In that case it is only a
    # mistake to repeat the history from its very start.
    paused = compaction.mechanism == "threshold" and compaction.step.reply.last == (
        compaction.block and compaction.block.position
    )
    oldest = next(entry for entry in timeline.at(compaction.replaced) if not entry.is_summary)
    return not paused or oldest.position in twice


def _is_unmistakable(reply: TimelineEntry, step: Step, timeline: Timeline) -> bool:
    """Return whether this is surely the summarised reply, and not another short one with the same words."""
    if is_distinctive(reply.message):
        return True
    earlier = timeline.at(range(1, step.reply_position))
    alike = sum(entry.message.meaning == reply.message.meaning for entry in earlier)
    return alike == 1 and (reply.is_reply or len(reply.message.text.split()) > 2)


def _share_of_prompt(compaction: AnalysedCompaction, step: Step, twice: Positions) -> int | None:
    """Return the cost of the call's prompt times the share of its text that was repeated, or None if unpriced."""
    costs = [charge.cost for charge in step.bill.charges]
    if not costs or None in costs:
        return None
    paid = sum(cost.input + cost.cache_read + cost.cache_write for cost in costs if cost)
    preamble = step.call.preamble.size if step.call.preamble else 0
    repeated, whole = (sum(entry.message.size for entry in compaction.timeline.at(part)) for part in (twice, step.seen))
    return paid * repeated // max(1, whole + preamble)


RULE = Rule(
    code="history-after-block",
    title="History left after the block",
    group="swap",
    severity="error",
    finds="A reply that the summary stands for is sent again after the block. "
    "Its cost is each prompt's price times the share of its text that is repeated.",
    matters="The API answers with HTTP 200. The model reads the summary and the history, both are paid for, and "
    "nothing is saved.",
    fix="Replace the summarised messages with the block. To keep recent turns, leave them out of the compaction "
    "request.",
    check_compaction=check_compaction,
    shows_request=True,
    marks_evidence_as="sent twice",
)
