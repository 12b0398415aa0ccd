"""Works out the history that a correct client would hold: the newest summary and the messages after it.

To swap is to replace the summarised messages with their summary. If the client got that wrong, it is undone here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from compactview.analysis.compactions.compaction import AnalysedCompaction, CompactionIndex
from compactview.analysis.findings.definitions import RuleFinding
from compactview.analysis.rules import RULES
from compactview.analysis.rules.history_after_block import is_mistake
from compactview.analysis.timeline.positions import Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.text import counted
from compactview.repair.resume.last_call import CannotResume, lineage

_ALTERED_BLOCK_ERRORS = (
    "compaction_signature_invalid",
    "compaction_content_mismatch",
    "compaction_tool_changes_mismatch",
)


@dataclass
class Swap:
    """The newest summary, if there is one, and the tail of messages that follow it."""

    summary: TimelineEntry | None
    tail: list[TimelineEntry]
    # Sentences that tell the user how this differs from what the client sent.
    notes: list[str] = field(default_factory=list)
    # The compaction that wrote the summary and all those that led up to it, oldest first.
    compactions: list[AnalysedCompaction] = field(default_factory=list)


def swap_at(step: Step, last: Step, index: CompactionIndex, findings: Sequence[RuleFinding]) -> Swap:
    """Return the corrected history at `step`.

    `last` is the same step, or a later one that asked for a summary of it.
    """
    timeline, notes = index.timeline, []
    positions = step.ending.plus(entry.position for entry in step.trailing)
    if step.reply and not step.call.finished:
        positions = step.sent
        notes.append("The last reply was cut short, and is left out.")
    held = list(timeline.at(positions))
    ancestors = set(lineage(step))
    mistakes = [finding for finding in findings if finding.step in ancestors]
    newest = _newest_with_block([*map(index.latest_after, (step, last)), *map(index.that_wrote, held)], mistakes)
    carried = timeline.last_summary(positions)
    if carried and (newest is None or _is_newer(carried, newest)):
        _require_intact(carried, step)
        swap = Swap(carried, held[held.index(carried) + 1 :], notes)
    elif newest is not None:
        swap = _swap_for(newest, step, held, notes)
        if any(finding.compaction is newest and RULES[finding.code].resume_restores == "tail" for finding in mistakes):
            _restore_vanished(swap, newest)
    else:
        swap = Swap(None, held, notes)
    _undo_cut_at_null_block(swap, held, index)
    swap.tail = [entry for entry in swap.tail if entry.message.block is None]
    compaction = index.that_wrote(swap.summary) if swap.summary else None
    while compaction is not None and compaction not in swap.compactions:
        swap.compactions.insert(0, compaction)
        compaction = compaction.previous or index.expected_by(compaction.step)
    return swap


def _newest_with_block(
    candidates: list[AnalysedCompaction | None], mistakes: list[RuleFinding]
) -> AnalysedCompaction | None:
    """Return the newest compaction for which the API returned a block, even one that the client dropped.

    Summaries that a client wrote itself are ignored, because no rule says how they must be used.
    """
    dropped = (finding.compaction for finding in mistakes if RULES[finding.code].resume_restores == "block")
    blocks = {
        each.summary.position: each
        for each in (*candidates, *dropped)
        if each and each.summary and each.summary.message.block
    }
    return blocks[max(blocks)] if blocks else None


def _is_newer(summary: TimelineEntry, compaction: AnalysedCompaction) -> bool:
    """Return whether `summary` is newer than the block, and was written by the client or an unrecorded call."""
    assert compaction.summary is not None
    writer = compaction.index.that_wrote(summary)
    not_from_api = writer is None or writer.mechanism == "client"
    return not_from_api and summary.position > compaction.summary.position


def _require_intact(summary: TimelineEntry, step: Step) -> None:
    if summary.message.block and step.call.error and step.call.error.code in _ALTERED_BLOCK_ERRORS:
        raise CannotResume("The API refused the block as altered, and the response that gave it was not recorded.")


def _swap_for(compaction: AnalysedCompaction, step: Step, held: list[TimelineEntry], notes: list[str]) -> Swap:
    """Return the compaction's block and its tail, whether the client dropped, altered or correctly sent the block."""
    timeline = compaction.timeline
    block_indexes = [index for index, entry in enumerate(held) if compaction.index.that_wrote(entry) is compaction]
    if not block_indexes:
        replaced = {entry.origin for entry in timeline.at(compaction.replaced)}
        start = max((index + 1 for index, entry in enumerate(held) if entry.origin in replaced), default=0)
        notes.append("The last request did not carry the newest block. It now stands in for what it summarises.")
        return Swap(compaction.summary, held[start:], notes)
    tail = held[block_indexes[-1] + 1 :]
    if held[block_indexes[-1]] is not compaction.summary:
        notes.append("The client altered the block. This is the block as the API gave it.")
    twice = Positions.of(entry.position for entry in tail if entry.position in compaction.replaced)
    if twice and is_mistake(compaction, step, twice):
        tail = [entry for entry in tail if entry.position not in twice]
        notes.append(f"Left out: {counted(timeline.count(twice), 'message')} that the block already summarises.")
    return Swap(compaction.summary, tail, notes)


def _restore_vanished(swap: Swap, compaction: AnalysedCompaction) -> None:
    """Add to the tail, in their original order, the messages that were neither summarised nor kept."""
    timeline = compaction.timeline
    before = list(timeline.at(compaction.context_before))
    covered = {entry.origin for entry in (*timeline.at(compaction.replaced), *swap.tail)}
    if missing := [entry for entry in before if entry.origin not in covered and entry.message.block is None]:
        order = {entry.origin: index for index, entry in enumerate(before)}
        swap.tail = sorted([*missing, *swap.tail], key=lambda entry: order.get(entry.origin, len(order)))
        swap.notes.append(f"Put back: {counted(len(missing), 'message')} that the swap neither summarised nor kept.")


def _undo_cut_at_null_block(swap: Swap, held: list[TimelineEntry], index: CompactionIndex) -> None:
    """Restore the history that a client discarded at the empty block of a failed compaction."""
    failed = index.that_wrote(held[0]) if held and not any(entry.is_summary for entry in held) else None
    if failed and failed.outcome == "no-summary" and failed.replaced:
        present = {entry.origin for entry in swap.tail}
        missing = [entry for entry in index.timeline.at(failed.replaced) if entry.origin not in present]
        swap.tail = missing + swap.tail
        swap.notes.append(f"Put back: {counted(len(missing), 'message')} cut off at a block without a summary.")
