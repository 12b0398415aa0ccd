"""Finds the compactions that a step attempted, from its own request and response."""

from collections.abc import Iterator

from compactview.analysis.compactions.compaction import AnalysedCompaction, CompactionIndex, Outcome
from compactview.analysis.linking.link_keys import FOLLOWS
from compactview.analysis.timeline.clearing import cleared_count
from compactview.analysis.timeline.placement import turn_before_summary
from compactview.analysis.timeline.positions import NOWHERE, Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.calls import Boundary
from compactview.history.values import public_id

# The SDK asks for a compaction on its thread first, and after this error sends it again without a thread.
HARMLESS_ERROR = "thread_unsupported_request"


def find_attempts(index: CompactionIndex, step: Step) -> Iterator[AnalysedCompaction]:
    if step.call.boundary is not None:
        yield _from_boundary(index, step, step.call.boundary)
    if not step.call.asks_for_summary:
        yield from _context_edit(index, step)
        yield from _thresholds(index, step)
    elif step.call.error is None or step.call.error.code != HARMLESS_ERROR:
        yield _on_demand(index, step)


def client_summary(index: CompactionIndex, swap: Step, summary: TimelineEntry) -> AnalysedCompaction:
    """Returns the compaction of an ordinary-looking call whose reply the step `swap` uses as its summary."""
    writer, before = swap.parents["summary"], turn_before_summary(swap.parents)
    if "history" in swap.parents and before is not None:
        history = list(index.timeline.at(before.seen.plus(before.reply)))
    else:
        history = list(index.timeline.at(writer.seen))
        last = next((entry for entry in reversed(history) if entry.message.role != "system"), None)
        if last and last.step_number == writer.number and last.message.voice == "human":
            history.remove(last)  # This message is the request for the summary.
        carried = index.timeline.last_summary(writer.seen)
        if before is not None and carried is not None and carried.step_number > before.number:
            before = None  # No turn was answered since the previous summary, so that one's context is not this one's.
    kept = {entry.origin for entry in index.timeline.at(swap.seen)}
    return AnalysedCompaction(
        id=public_id(writer.id, "client"),
        index=index,
        step=writer,
        mechanism="client",
        outcome="ok",
        replaced=Positions.of(entry.position for entry in history if entry.origin not in kept),
        block=summary,
        charges=range(len(writer.bill.charges)),
        previous_turn=before,
    )


def _from_boundary(index: CompactionIndex, step: Step, boundary: Boundary) -> AnalysedCompaction:
    """Returns a compaction that a client made by itself and wrote down in its transcript."""
    before = step.source
    while before is not None and before.call.boundary and before.call.boundary.kind == "clearing":
        before = before.source
    writer, block, uncertain = step.parents.get("writer"), None, NOWHERE
    outcome: Outcome
    if boundary.kind == "failure":
        outcome, replaced = "no-summary", step.seen
    elif boundary.kind == "clearing":
        outcome, replaced = "ok", _newly_cleared(step, step.parents.get(FOLLOWS))
    else:
        block = index.timeline[step.reply.last] if step.reply.last else None
        outcome, replaced = "ok" if block else "unknown", step.seen.without(step.kept or NOWHERE)
        if boundary.unresolved:
            uncertain = Positions.of(list(step.seen)[-boundary.unresolved :])
    return AnalysedCompaction(
        id=public_id(step.id, "client"),
        index=index,
        step=step,
        mechanism="context-edit" if boundary.kind == "clearing" else "client",
        outcome=outcome,
        replaced=replaced,
        block=block,
        uncertain=uncertain,
        previous_turn=before if before and before.ordinary else None,
        writer=writer,
        charges=range(len((writer or step).bill.charges)),
    )


def _on_demand(index: CompactionIndex, step: Step) -> AnalysedCompaction:
    summary = next((entry for entry in index.timeline.at(step.reply) if entry.is_summary), None)
    return AnalysedCompaction(
        id=public_id(step.id, "on-demand"),
        index=index,
        step=step,
        mechanism="on-demand",
        outcome="ok" if summary else "rejected" if step.call.error else _failure(step),
        replaced=step.seen,
        block=summary,
        charges=range(len(step.bill.charges)),
        previous_turn=(index.last_turn_on_history(step) if summary else None) or step.source,
    )


def _failure(step: Step) -> Outcome:
    """A stream that was cut short also has no summary, but that does not show that the compaction failed."""
    return "no-summary" if step.call.finished else "unknown"


def _thresholds(index: CompactionIndex, step: Step) -> Iterator[AnalysedCompaction]:
    """Yields a compaction for each block in the reply. The nth block is paid for by the nth compaction charge."""
    if step.call.reply is None or not step.call.reply.compaction_blocks:
        return
    charges = step.bill.charges
    paid = [number for number, charge in enumerate(charges) if charge.type == "compaction"]
    seen, count = step.seen, 0
    for entry in index.timeline.at(step.reply):
        if entry.message.block is not None:
            own = range(paid[count], paid[count] + 1) if count < len(paid) else range(0)
            earlier = [charges[reply].tokens for reply in step.reply_charges if own and reply < own[0]]
            later = [reply for reply in step.reply_charges if own and reply > own[0]]
            yield AnalysedCompaction(
                id=public_id(step.id, "threshold", str(count)),
                index=index,
                step=step,
                mechanism="threshold",
                outcome="ok" if entry.is_summary else _failure(step),
                replaced=seen if step.call.context else NOWHERE,
                block=entry,
                charges=own,
                previous_turn=step.source,
                measured_before=earlier[-1].prompt + earlier[-1].output if earlier else None,
                read_in_charge=later[0] if later and entry.is_summary else None,
            )
            count += 1
        seen = (NOWHERE if entry.is_summary else seen).plus([entry.position])


def _context_edit(index: CompactionIndex, step: Step) -> Iterator[AnalysedCompaction]:
    """The API reports its edits again on every call, so there is a new one only when a count has risen."""
    if step.call.applied_edits and any(
        cleared_count(step.call, name) > (cleared_count(step.source.call, name) if step.source else 0)
        for name in ("cleared_tool_uses", "cleared_thinking_turns")
    ):
        yield AnalysedCompaction(
            id=public_id(step.id, "context-edit"),
            index=index,
            step=step,
            mechanism="context-edit",
            outcome="ok",
            replaced=_newly_cleared(step, step.source),
            previous_turn=step.source,
            read_in_charge=next(iter(step.reply_charges), None),
        )


def _newly_cleared(step: Step, previous: Step | None) -> Positions:
    return step.cleared.without(previous.cleared) if previous else step.cleared
