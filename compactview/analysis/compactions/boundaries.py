"""Compactions that a client made by itself and noted in its transcript."""

from collections.abc import Sequence

from compactview.analysis.compactions.compaction import AnalysedCompaction, Outcome
from compactview.analysis.linking.link_keys import summary_text
from compactview.analysis.timeline.placement import Timeline
from compactview.analysis.timeline.positions import Positions
from compactview.analysis.timeline.steps import Step
from compactview.history.calls import Boundary, Call
from compactview.history.values import public_id

# How many calls before a boundary are searched for the one that wrote its summary.
WRITER_DISTANCE = 8


def compaction_at(step: Step, boundary: Boundary, timeline: Timeline, writer: Step | None) -> AnalysedCompaction:
    before = step.source
    while before is not None and before.call.boundary and before.call.boundary.kind == "clearing":
        before = before.source
    compaction = AnalysedCompaction(
        id=public_id(step.id, "client"),
        timeline=timeline,
        step=step,
        mechanism="context-edit" if boundary.kind == "clearing" else "client",
        outcome=_outcome(step, boundary),
        replaced=step.seen,
        before=before if before and before.ordinary else None,
        writer=writer,
        charges=range(len((writer or step).bill.charges)),
    )
    entries = list(timeline.at(step.seen))
    if boundary.kind == "clearing":
        named = (entry for entry in entries if boundary.cleared.intersection(entry.message.tool_results))
        compaction.replaced = Positions.of(entry.position for entry in named if entry.position not in step.cleared)
        step.cleared = step.cleared.plus(compaction.replaced)
    elif boundary.kind == "summary":
        meanings = [message.meaning for message in boundary.kept]
        kept = []
        for entry in reversed(entries):
            if meanings and entry.message.meaning == meanings[-1]:
                meanings.pop()
                kept.append(entry.position)
        compaction.kept = Positions.of(reversed(kept))
        compaction.replaced = Positions.of(position for position in step.seen if position not in compaction.kept)
        unknown = entries[-boundary.unresolved :] if boundary.unresolved else []
        compaction.uncertain = Positions.of(entry.position for entry in unknown)
        compaction.block = timeline[step.reply.last] if step.reply.last else None
        if compaction.block is not None:
            timeline.mark_summary(compaction.block)
        step.leaves = step.reply.plus(compaction.kept)
    return compaction


def _outcome(step: Step, boundary: Boundary) -> Outcome:
    if boundary.kind == "failure":
        return "no-summary"
    return "ok" if step.reply or boundary.kind == "clearing" else "unknown"


def find_writer(call: Call, earlier: Sequence[Step]) -> Step | None:
    """The call in recorded API traffic whose reply became this boundary's summary."""
    traffic = [other for other in earlier[-WRITER_DISTANCE:] if not other.call.sessions and other.ordinary]
    summary = " ".join(call.reply.text.split()) if traffic and call.reply else ""
    for other in reversed(traffic):
        written = " ".join(summary_text(other.call.reply).split()) if other.call.reply else ""
        if written and written in summary:
            return other
    return None
