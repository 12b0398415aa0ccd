"""Reads the compaction attempts off one call."""

from collections.abc import Iterator
from functools import partial

from compactview.analysis.compactions.compaction import AnalysedCompaction, Outcome
from compactview.analysis.timeline.placement import Timeline
from compactview.analysis.timeline.positions import NOWHERE, Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.values import as_count, as_text, public_id

# The SDK offers a compaction on its thread first, and sends it again without one.
HARMLESS_ERROR = "thread_unsupported_request"


def attempts(step: Step, timeline: Timeline) -> Iterator[AnalysedCompaction]:
    if step.call.asks_for_summary:
        if step.call.error is None or step.call.error.code != HARMLESS_ERROR:
            yield _on_demand(step, timeline)
    else:
        yield from _context_edit(step, timeline)
        yield from _thresholds(step, timeline)


def client_summary(writer: Step, summary: TimelineEntry, timeline: Timeline) -> AnalysedCompaction:
    """An ordinary-looking call turns out to have written the summary that a later call starts from."""
    history = list(timeline.at(writer.seen))
    if history and history[-1].step is writer and history[-1].message.voice == "human":
        history.pop()  # The request for the summary.
    return AnalysedCompaction(
        id=public_id(writer.id, "client"),
        timeline=timeline,
        step=writer,
        mechanism="client",
        outcome="ok",
        replaced=Positions.of(entry.position for entry in history),
        block=summary,
        charges=range(len(writer.bill.charges)),
        before=writer.source,
    )


def _on_demand(step: Step, timeline: Timeline) -> AnalysedCompaction:
    summary = next((entry for entry in timeline.at(step.reply) if entry.is_summary), None)
    return AnalysedCompaction(
        id=public_id(step.id, "on-demand"),
        timeline=timeline,
        step=step,
        mechanism="on-demand",
        outcome="ok" if summary else "rejected" if step.call.error else _failure(step),
        replaced=step.seen,
        block=summary,
        charges=range(len(step.bill.charges)),
        before=step.source,
    )


def _failure(step: Step) -> Outcome:
    """A stream that was cut short looks like a failure, and is none."""
    return "no-summary" if step.call.finished else "unknown"


def _thresholds(step: Step, timeline: Timeline) -> Iterator[AnalysedCompaction]:
    if step.call.reply is None or not step.call.reply.compaction_blocks:
        return
    charges = step.bill.charges
    paid = [index for index, charge in enumerate(charges) if charge.type == "compaction"]
    replies = step.reply_charges
    seen, count = step.seen, 0
    for entry in timeline.at(step.reply):
        if entry.message.block is not None:
            compaction = AnalysedCompaction(
                id=public_id(step.id, "threshold", str(count)),
                timeline=timeline,
                step=step,
                mechanism="threshold",
                outcome="ok" if entry.is_summary else _failure(step),
                replaced=seen if step.call.context else NOWHERE,
                block=entry,
                before=step.source,
            )
            if count < len(paid):
                compaction.charges = range(paid[count], paid[count] + 1)
                if earlier := [charges[index].tokens for index in replies if index < paid[count]]:
                    compaction.measured_before = earlier[-1].prompt + earlier[-1].output
                if entry.is_summary and (later := [index for index in replies if index > paid[count]]):
                    compaction.read_in_charge = later[0]
            count += 1
            yield compaction
        seen = (NOWHERE if entry.is_summary else seen).plus([entry.position])


def _context_edit(step: Step, timeline: Timeline) -> Iterator[AnalysedCompaction]:
    """The API reports its edits again on every call, so only a rise is news."""
    if not step.call.applied_edits:
        return
    cleared = partial(_cleared_count, step)
    earlier = partial(_cleared_count, step.source)
    step.cleared = _oldest_results(step, timeline, cleared("cleared_tool_uses"))
    if any(cleared(name) > earlier(name) for name in ("cleared_tool_uses", "cleared_thinking_turns")):
        already = step.source.cleared if step.source else NOWHERE
        yield AnalysedCompaction(
            id=public_id(step.id, "context-edit"),
            timeline=timeline,
            step=step,
            mechanism="context-edit",
            outcome="ok",
            replaced=Positions.of(position for position in step.cleared if position not in already),
            before=step.source,
            read_in_charge=next(iter(step.reply_charges), None),
        )


def _cleared_count(step: Step | None, name: str) -> int:
    return sum(as_count(edit.get(name)) or 0 for edit in step.call.applied_edits) if step else 0


def _oldest_results(step: Step, timeline: Timeline, count: int) -> Positions:
    """Only counts come back. The API clears the oldest results first, but for those of excluded tools."""
    lists = (edit.get("exclude_tools") for edit in step.call.edits)
    excluded = {as_text(name) for names in lists if isinstance(names, list) for name in names}
    spared: set[str] = set()
    positions = []
    for entry in timeline.at(step.seen):
        if count <= 0:
            break
        spared |= {id_ for id_, call in entry.message.tool_calls.items() if as_text(call.get("name")) in excluded}
        if entry.message.role == "user" and (results := entry.message.tool_results.keys() - spared):
            positions.append(entry.position)
            count -= len(results)
    return Positions.of(positions)
