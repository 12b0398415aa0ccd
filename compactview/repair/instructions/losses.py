"""Finds what a summary leaves out of a history, and compares the losses of a recorded summary and a trial's."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.rules import lost_instruction, lost_open_task, lost_pinned_fact, lost_system_message
from compactview.analysis.statements.passages import Passages
from compactview.analysis.summaries.retellings import inherited_rules, retelling
from compactview.analysis.summaries.untraced import Retelling, Untraced
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.phrases import searchable
from compactview.history.text import folded, one_line
from compactview.repair.instructions.suggestions import LOSS_KINDS

_CODE_BY_KIND = {
    "rule": lost_instruction.RULE.code,
    "open task": lost_open_task.RULE.code,
    "value": "value",
}


class Loss(NamedTuple):
    # A key of `suggestions.LOSS_KINDS`.
    code: str
    wording: str
    position: int


class Losses(NamedTuple):
    """What one summary lost."""

    found: list[Loss]
    # Why rules, tasks and decisions were not looked for; empty if they were.
    not_compared: str
    # The positions of the messages that were kept as they are.
    tail: frozenset[int]


def find_losses(
    compaction: AnalysedCompaction,
    summary: str,
    summarised: Sequence[TimelineEntry],
    tail: Sequence[TimelineEntry],
    pins: Sequence[str],
) -> Losses:
    """Return what would be lost if `summary` replaced the `summarised` messages and `tail` were kept."""
    recorded = retelling(compaction)
    history_ids = {id(entry.message) for entry in (*summarised, *tail) if entry.position not in compaction.uncertain}
    # What the client sent after the swap would have followed any other summary too.
    afterwards = [message for message in recorded.kept if id(message) not in history_ids] if recorded else []
    retold = Retelling(
        {entry.position: entry.message for entry in summarised if not entry.is_summary},
        summary,
        [*(entry.message for entry in tail), *afterwards],
        recorded.system if recorded else compaction.step.call.system,
        inherited=inherited_rules(compaction),
    )
    found = [*as_losses(retold, retold.untraced()), *_lost_pins(retold, summarised, pins)]
    return Losses(found, retold.not_compared, frozenset(entry.position for entry in tail))


def as_losses(retold: Retelling, untraced: Iterable[Untraced]) -> Iterator[Loss]:
    """Yield a loss for each untraced item, and then one for each system message that no remaining text holds."""
    yield from (Loss(_CODE_BY_KIND[item.kind], item.wording, item.position) for item in untraced)
    remaining_text = Passages([retold.summary, retold.system, *(message.text for message in retold.kept)])
    for position, message in retold.replaced.items():
        lasting = message.voice == "system" and not message.is_for_one_turn
        if lasting and message.text.strip() and not remaining_text.mentions(message.text):
            yield Loss(lost_system_message.RULE.code, message.text, position)


def _lost_pins(retold: Retelling, summarised: Sequence[TimelineEntry], pins: Sequence[str]) -> Iterator[Loss]:
    """Yield the pinned phrases that a summarised message held and that no remaining text holds."""
    if not pins:
        return
    left = [folded(retold.summary), folded(retold.system), *map(searchable, retold.kept)]
    said = {entry.position: searchable(entry.message) for entry in summarised}
    for pin in pins:
        phrase = folded(pin)
        position = next((position for position, text in said.items() if phrase in text), None)
        if position is not None and not any(phrase in text for text in left):
            yield Loss(lost_pinned_fact.RULE.code, pin, position)


Verdict = Literal["lost", "traced", "tail", "unknown"]

# These losses are found by comparing words, so the summary must be in the same language as the history.
_NEED_ONE_LANGUAGE = (lost_instruction.RULE.code, lost_open_task.RULE.code)


class ComparisonRow(NamedTuple):
    kind: str
    wording: str
    position: int
    old: Verdict
    new: Verdict


class Comparison(NamedTuple):
    rows: list[ComparisonRow]
    # How many things each summary lost. `old` is None if the recorded compaction gave no summary.
    old: int | None
    new: int
    not_compared: list[str]


def compare(old: Losses | None, new: Losses) -> Comparison:
    """List everything that either summary lost, most harmful first, with what became of it in each."""
    old_lost = {(loss.code, loss.wording): loss for loss in old.found} if old else {}
    new_lost = {(loss.code, loss.wording): loss for loss in new.found}
    rows = [
        ComparisonRow(
            LOSS_KINDS[loss.code].name,
            one_line(loss.wording, 600),
            loss.position,
            _verdict(loss, old, old_lost),
            _verdict(loss, new, new_lost),
        )
        for loss in sorted((old_lost | new_lost).values(), key=lambda loss: list(LOSS_KINDS).index(loss.code))
    ]
    reasons = dict.fromkeys(side.not_compared for side in (old, new) if side and side.not_compared)
    return Comparison(rows, len(old_lost) if old else None, len(new_lost), list(reasons))


def _verdict(loss: Loss, side: Losses | None, lost: Collection[tuple[str, str]]) -> Verdict:
    if (loss.code, loss.wording) in lost:
        return "lost"
    if side is not None and loss.position in side.tail:
        return "tail"
    return "unknown" if side is None or (side.not_compared and loss.code in _NEED_ONE_LANGUAGE) else "traced"
