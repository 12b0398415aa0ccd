"""The newest summary and what follows it, with the client's swap mistakes undone."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import RuleFinding
from compactview.analysis.rules import RULES
from compactview.analysis.rules.history_after_block import is_mistake
from compactview.analysis.timeline.placement import Timeline
from compactview.analysis.timeline.positions import Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.text import counted
from compactview.repair.resume.last_call import CannotResume, lineage

_BAD_BLOCK = ("compaction_signature_invalid", "compaction_content_mismatch", "compaction_tool_changes_mismatch")


@dataclass
class Swap:
    summary: TimelineEntry | None
    tail: list[TimelineEntry]
    # How this differs from what the client sent.
    notes: list[str] = field(default_factory=list)

    @property
    def compactions(self) -> list[AnalysedCompaction]:
        """All that the summary stands on, oldest first."""
        chain: list[AnalysedCompaction] = []
        compaction = self.summary.written_by if self.summary else None
        while compaction is not None and compaction not in chain:
            chain.append(compaction)
            compaction = compaction.previous or compaction.step.under
        return chain[::-1]


def swap_at(step: Step, last: Step, timeline: Timeline, findings: Sequence[RuleFinding]) -> Swap:
    """`step` holds the history. `last` is the same call, or a later one that asked for a summary of it."""
    notes = []
    positions = step.ending
    if step.reply and not step.call.finished:
        positions = step.sent
        notes.append("The last reply was cut short, and is left out.")
    held = list(timeline.at(positions))
    line = set(lineage(step))
    mistakes = [finding for finding in findings if finding.step in line]
    newest = _newest([step.hands_on, last.hands_on, *(entry.written_by for entry in held)], mistakes)
    carried = timeline.last_summary(positions)
    if carried and (newest is None or _is_newer(carried, newest)):
        _require_intact(carried, step)
        swap = Swap(carried, held[held.index(carried) + 1 :], notes)
    elif newest is not None:
        swap = _around(newest, step, held, notes)
        if any(finding.compaction is newest and RULES[finding.code].resume_restores == "tail" for finding in mistakes):
            _put_back(swap, newest)
    else:
        swap = Swap(None, held, notes)
    _undo_cut_at_null_block(swap, held, timeline)
    swap.tail = [entry for entry in swap.tail if entry.message.block is None]
    return swap


def _newest(candidates: list[AnalysedCompaction | None], mistakes: list[RuleFinding]) -> AnalysedCompaction | None:
    """Of the compactions that gave a block. A client that wrote its own summary may do with it as it likes."""
    dropped = (finding.compaction for finding in mistakes if RULES[finding.code].resume_restores == "block")
    blocks = {c.summary.position: c for c in (*candidates, *dropped) if c and c.summary and c.summary.message.block}
    return blocks[max(blocks)] if blocks else None


def _is_newer(summary: TimelineEntry, compaction: AnalysedCompaction) -> bool:
    """For a summary that the client wrote, or that nobody was seen writing."""
    assert compaction.summary is not None
    is_foreign = summary.written_by is None or summary.written_by.mechanism == "client"
    return is_foreign and summary.position > compaction.summary.position


def _require_intact(summary: TimelineEntry, step: Step) -> None:
    if summary.message.block and step.call.error and step.call.error.code in _BAD_BLOCK:
        raise CannotResume("The API refused the block as altered, and the response that gave it was not recorded.")


def _around(compaction: AnalysedCompaction, step: Step, held: list[TimelineEntry], notes: list[str]) -> Swap:
    timeline = compaction.timeline
    places = [index for index, entry in enumerate(held) if entry.written_by is compaction]
    if not places:
        replaced = {entry.origin for entry in timeline.at(compaction.replaced)}
        start = max((index + 1 for index, entry in enumerate(held) if entry.origin in replaced), default=0)
        notes.append("The last request did not carry the newest block. It now stands in for what it summarises.")
        return Swap(compaction.summary, held[start:], notes)
    tail = held[places[-1] + 1 :]
    if held[places[-1]] is not compaction.summary:
        notes.append("The client altered the block. This is the block as the API gave it.")
    twice = Positions.of(entry.position for entry in tail if entry.position in compaction.replaced)
    if twice and is_mistake(compaction, step, twice):
        tail = [entry for entry in tail if entry.position not in twice]
        notes.append(f"Left out: {counted(timeline.count(twice), 'message')} that the block already summarises.")
    return Swap(compaction.summary, tail, notes)


def _put_back(swap: Swap, compaction: AnalysedCompaction) -> None:
    """The messages that were neither summarised nor kept."""
    timeline = compaction.timeline
    before = list(timeline.at(compaction.context_before))
    accounted = {entry.origin for entry in (*timeline.at(compaction.replaced), *swap.tail)}
    if missing := [entry for entry in before if entry.origin not in accounted and entry.message.block is None]:
        order = {entry.origin: index for index, entry in enumerate(before)}
        swap.tail = sorted([*missing, *swap.tail], key=lambda entry: order.get(entry.origin, len(order)))
        swap.notes.append(f"Put back: {counted(len(missing), 'message')} that the swap neither summarised nor kept.")


def _undo_cut_at_null_block(swap: Swap, held: list[TimelineEntry], timeline: Timeline) -> None:
    failed = held[0].written_by if held and not any(entry.is_summary for entry in held) else None
    if failed and failed.outcome == "no-summary" and failed.replaced:
        present = {entry.origin for entry in swap.tail}
        missing = [entry for entry in timeline.at(failed.replaced) if entry.origin not in present]
        swap.tail = missing + swap.tail
        swap.notes.append(f"Put back: {counted(len(missing), 'message')} cut off at a block without a summary.")
