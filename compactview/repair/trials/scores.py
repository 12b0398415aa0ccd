"""Scores a summary by how much of the history's lasting content it carries over, and compares two summaries."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.secrets import mask, shorten
from compactview.analysis.statements import ranking
from compactview.analysis.statements.compactions import judge_instead, messages_after
from compactview.analysis.statements.fates import Fate
from compactview.analysis.statements.passages import Passages
from compactview.analysis.summaries.tasks import missing_tasks, open_tasks
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.messages import Message
from compactview.history.phrases import normalised, searchable
from compactview.history.text import folded

Kind = Literal["User", "Pinned", "System message", "Open task"]


class Item(NamedTuple):
    """One thing that a summary ought to carry over."""

    kind: Kind
    wording: str
    position: int


class Result(NamedTuple):
    fate: Fate
    # How much the item counts, on the scale of a statement's rank.
    weight: float
    # For a statement, the summary's nearest sentence, and the question or proposal that it replies to.
    closest: str = ""
    context: str = ""


class Score(NamedTuple):
    results: dict[Item, Result]
    # A sentence for the reader, if the comparison was limited.
    note: str

    @property
    def missing(self) -> int:
        return sum(result.fate == "missing" for result in self.results.values())

    @property
    def percent(self) -> int | None:
        """The weighted share that was carried over, rounded down. None if there was nothing to carry."""
        total = sum(result.weight for result in self.results.values())
        carried = sum(result.weight for result in self.results.values() if result.fate != "missing")
        return int(carried / total * 100) if total else None


def score(
    compaction: AnalysedCompaction,
    summary: str,
    summarised: Sequence[TimelineEntry],
    tail: Sequence[TimelineEntry],
    pins: Sequence[str],
) -> Score:
    """Return what would be carried over if `summary` replaced the `summarised` messages and `tail` were kept."""
    replaced = {entry.origin: entry.message for entry in summarised if entry.position not in compaction.uncertain}
    # What the client sent after the swap would have followed any other summary too.
    following = messages_after(compaction) if compaction.swapped else {}
    after = {entry.origin: entry.message for entry in tail}
    after |= {position: message for position, message in following.items() if position not in replaced}
    system = (compaction.next_request or compaction.step).call.system

    judgement = judge_instead(compaction, summary, after)
    results = {
        Item("User", said.text, said.position): Result(verdict.fate, said.rank, verdict.closest, said.context)
        for verdict in judgement.verdicts
        for said in [verdict.statement]
        # No summary of this history can bring back what an earlier one had dropped.
        if not verdict.was_missing
    }
    history = {entry.origin: entry.message for entry in (*summarised, *tail)}
    results |= _pins(pins, history, after, summary, system)
    results |= _system_messages(history, after, summary, system)
    results |= _tasks(history, after, summary, system)
    return Score(results, judgement.note)


def _pins(
    pins: Sequence[str], history: Mapping[int, Message], after: Mapping[int, Message], summary: str, system: str
) -> Iterator[tuple[Item, Result]]:
    said = {position: searchable(message) for position, message in history.items()} if pins else {}
    for pin in pins:
        phrase = normalised(pin)
        if holders := [position for position, text in said.items() if phrase in text]:
            is_kept = any(phrase in text for text in (normalised(system), *map(searchable, after.values())))
            fate: Fate = "kept" if is_kept else "quoted" if phrase in normalised(summary) else "missing"
            yield Item("Pinned", pin, holders[0]), Result(fate, ranking.RULE)


def _system_messages(
    history: Mapping[int, Message], after: Mapping[int, Message], summary: str, system: str
) -> Iterator[tuple[Item, Result]]:
    own, context = Passages([summary]), Passages([system, *(message.text for message in after.values())])
    for position, message in history.items():
        if message.voice == "system" and not message.is_for_one_turn and (text := message.text.strip()):
            is_kept = position in after or context.mentions(text) or folded(text) in folded(context.text)
            fate = "kept" if is_kept else _fate_in(summary, text, is_mentioned=own.mentions(text))
            yield Item("System message", text, position), Result(fate, ranking.RULE)


def _tasks(
    history: Mapping[int, Message], after: Mapping[int, Message], summary: str, system: str
) -> Iterator[tuple[Item, Result]]:
    at_risk, missing = (missing_tasks(history, after, text, system) for text in ("", summary))
    for task in open_tasks(history):
        fate = _fate_in(summary, task.wording, is_mentioned=task not in missing) if task in at_risk else "kept"
        yield Item("Open task", task.wording, task.position), Result(fate, ranking.DECISION)


def _fate_in(summary: str, text: str, *, is_mentioned: bool) -> Fate:
    return "quoted" if folded(text) in folded(summary) else "reworded" if is_mentioned else "missing"


class ComparisonRow(NamedTuple):
    kind: Kind
    wording: str
    context: str
    position: int
    # Either is None if that summary was not judged on this item.
    old: Result | None
    new: Result | None


class Comparison(NamedTuple):
    rows: list[ComparisonRow]
    # None if the recorded compaction gave no summary.
    old: Score | None
    new: Score

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(side.note for side in (self.old, self.new) if side and side.note))


def compare(old: Score | None, new: Score) -> Comparison:
    """List everything that either summary misses, what matters most first, with its fate in each."""
    before = old.results if old else {}
    missing = {
        item: result for side in (before, new.results) for item, result in side.items() if result.fate == "missing"
    }
    rows = [
        ComparisonRow(
            item.kind,
            mask(shorten(item.wording, 600)),
            mask(result.context),
            item.position,
            _for_display(before.get(item)),
            _for_display(new.results.get(item)),
        )
        for item, result in sorted(missing.items(), key=lambda pair: -pair[1].weight)
    ]
    return Comparison(rows, old, new)


def _for_display(result: Result | None) -> Result | None:
    return result._replace(closest=mask(shorten(result.closest, 200))) if result else None
