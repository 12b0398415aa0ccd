"""Spend by day, month, project, user, model, tag or conversation, in cents that add up along rows and columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from operator import add
from typing import Any

from compactview.reports.costs.cents import Amount, split, split_table
from compactview.reports.costs.spend import KINDS, Spend, sums_by, sums_by_day
from compactview.reports.periods import Period, day_name
from compactview.reports.selection import Selection
from compactview.store.derive import tags
from compactview.store.models import Conversation

DIMENSIONS = ("conversation", "project", "user", "model", "tag", "day", "month")
# Those whose rows are the same from one period to the next.
COMPARABLE = ("project", "user", "model", "tag")
MAX_TAG_NAMES = 30

_COLUMNS = Spend._fields[: Spend._fields.index("top_level_cost")]
_KEYS = {"project": "conversation__project__name", "user": "conversation__user", "tag": "tags"}
_NOTHING = [0] * len(_COLUMNS)
_CHUNK = 500

Sums = dict[Any, list[int]]


@dataclass
class Line:
    name: str
    spend: Spend
    kinds: list[Amount]
    # A day for days and months, else text. Empty for calls that have none.
    key: Any = None
    previous: "Line | None" = None
    # Only where the viewer may read it.
    conversation: Conversation | None = None

    @property
    def total(self) -> Amount:
        return Amount.sum(self.kinds)

    @property
    def stated(self) -> str:
        return self.spend.state(self.total)


class Breakdown:
    """A sequence of lines for a paginator: all are rounded together, but only those asked for are built and named."""

    def __init__(self, selection: Selection, by: str, tag_name: str = "", previous: Selection | None = None) -> None:
        self.selection, self.by, self.tag_name = selection, by, tag_name
        self.tag_names: list[str] = []
        self._sums = self._read()
        in_time = by in ("day", "month")
        # Ties are broken by key, so that the odd cent goes to the same row on every page and in every export.
        self._keys = sorted(self._sums, key=lambda key: (key or date.max) if in_time else key)
        if not in_time:
            self._keys.sort(key=lambda key: -sum(self._sums[key][: len(KINDS)]))
        self._cents = split_table([[self._sums[key][index] for key in self._keys] for index in range(len(KINDS))])
        # From the same reading as the lines, so that it is their sum even while calls arrive.
        spent = Spend(*map(sum, zip(*self._sums.values(), strict=True)))
        self.overall = Line("Total", spent, split(spent[: len(KINDS)]))
        self._previous: dict[Any, Line] | None = None
        if previous and by in COMPARABLE:
            before = Breakdown(previous, by, self.tag_name)
            self._previous, self.overall.previous = {line.key: line for line in before}, before.overall
            self._keys += [key for key in self._previous if key not in self._sums]

    @property
    def compares(self) -> bool:
        return self._previous is not None

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Line]:
        for start in range(0, len(self), _CHUNK):
            yield from self[start : start + _CHUNK]

    def __getitem__(self, part: slice) -> list[Line]:
        lines = [self._line(index) for index in range(len(self))[part]]
        if self.by == "conversation":
            found = Conversation.objects.in_bulk([line.key for line in lines])
            for line in lines:
                if (known := found.get(line.key)) and self.selection.may_read(known.project_id):
                    line.name, line.conversation = known.heading, known
        return lines

    def top(self, count: int) -> list[Line]:
        """The first lines, and one for all the others."""
        if len(self) <= count + 1:
            return self[:]
        others = [self._line(index) for index in range(count, len(self))]
        rest = _together(others, f"{len(others):,} others")
        if self.compares:
            rest.previous = _together([line.previous for line in others if line.previous], "")
        return [*self[:count], rest]

    def _line(self, index: int) -> Line:
        key = self._keys[index]
        sums = self._sums.get(key, _NOTHING)
        kinds = [Amount(cents[index] if key in self._sums else 0, sums[kind]) for kind, cents in enumerate(self._cents)]
        return Line(self._name(key), Spend(*sums), kinds, key, (self._previous or {}).get(key))

    def _name(self, key: Any) -> str:
        if self.by in ("day", "month"):
            return (
                "Undated" if not key else f"{key:%a} {day_name(key)}" if self.by == "day" else str(Period.month_of(key))
            )
        return str(key) or ("Not tagged" if self.by == "tag" else f"No {self.by}")

    def _read(self) -> Sums:
        if self.by in ("day", "month"):
            days = sums_by_day(self.selection, _COLUMNS)
            return days if self.by == "day" else _regrouped(days, lambda day: day and day.replace(day=1))
        sums = sums_by(self.selection.rollups(), _KEYS.get(self.by, self.by), _COLUMNS)
        return self._by_one_tag(sums) if self.by == "tag" else sums

    def _by_one_tag(self, sums: Sums) -> Sums:
        """A call can have several tags, so only the values of one name add up to the total."""
        unpacked = {packed: tags.unpack(packed) for packed in sums}
        values: dict[str, set[str]] = {}
        for found in unpacked.values():
            for name, value in found.items():
                values.setdefault(name, set()).add(value)
        self.tag_names = sorted(values, key=lambda name: (len(values[name]) == 1, name))[:MAX_TAG_NAMES]
        name = self.tag_name = self.tag_name or next(iter(self.tag_names), "")
        return _regrouped(sums, lambda packed: f"{name}={unpacked[packed][name]}" if name in unpacked[packed] else "")


def _regrouped(sums: Sums, group_of: Callable[[Any], Any]) -> Sums:
    groups: Sums = {}
    for key, figures in sums.items():
        group = group_of(key)
        groups[group] = list(map(add, groups.get(group, _NOTHING), figures))
    return groups


def _together(lines: list[Line], name: str) -> Line:
    spend = Spend(*map(sum, zip(*(line.spend for line in lines), strict=True)))
    return Line(name, spend, [Amount.sum([line.kinds[index] for line in lines]) for index in range(len(KINDS))])
