"""Breaks spend down by one dimension, in cents that add up along both the rows and the columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from operator import add, attrgetter
from typing import Any, NamedTuple

from compactview.analysis.costs.causes import CAUSE_COLUMNS
from compactview.reports.costs.cents import Amount, split, split_table
from compactview.reports.costs.spend import (
    KINDS,
    SPLITS,
    Spend,
    sums_by,
    sums_by_day,
    unrecorded_subagents_of_any_model,
)
from compactview.reports.dimensions import DIMENSIONS
from compactview.reports.periods import Period, day_name
from compactview.reports.selection import Selection
from compactview.store.derive import tags
from compactview.store.models import Conversation

MAX_TAG_NAMES = 30

_COLUMNS = Spend._fields[: Spend._fields.index("top_level_cost")]
_NOTHING = [0] * len(_COLUMNS)
_CHUNK = 500

Sums = dict[Any, list[int]]


class Share(NamedTuple):
    """One cause's part of a line, and where it starts in a bar of 100."""

    column: str
    name: str
    amount: Amount
    start: float
    percent: float


@dataclass
class Line:
    """One row of a breakdown. `kinds` holds its rounded cost for each of `KINDS`."""

    name: str
    spend: Spend
    kinds: list[Amount]
    # The value of the dimension: a date for days and months, otherwise text. It is empty for calls that have none.
    key: Any = None
    previous: "Line | None" = None
    # Set in a breakdown by conversation. The viewer may see whose it is, but its title only if it `is_readable`.
    conversation: Conversation | None = None
    is_readable: bool = False
    # The conversation's project and user, as they are shown.
    owner: str = ""
    # Its cost for the cause that the breakdown is sorted by.
    on_cause: Amount | None = None

    @property
    def shares(self) -> list[Share]:
        found, start = [], 0.0
        for column, name in SPLITS["cause"].parts.items():
            if amount := getattr(self.spend, column):
                found.append(Share(column, name, Amount.of(amount), start, 100 * amount / self.spend.total))
                start += found[-1].percent
        return found

    @property
    def largest_share(self) -> Share | None:
        return max(self.shares, key=attrgetter("percent"), default=None)

    @property
    def total(self) -> Amount:
        return Amount.sum(self.kinds)

    @property
    def total_text(self) -> str:
        return self.spend.describe(self.total)


class Breakdown:
    """The lines of a breakdown, as a sequence that a paginator can slice.

    All lines are rounded together, so that they add up across pages, but only those that are asked for are built.
    """

    def __init__(
        self, selection: Selection, by: str, tag_name: str = "", previous: Selection | None = None, cause: str = ""
    ) -> None:
        self.selection, self.by, self.tag_name, self.cause = selection, by, tag_name, cause
        self.dimension = DIMENSIONS[by]
        self.tag_names: list[str] = []
        self._sums = self._read()
        in_time = self.dimension.level == "time"
        # Ties are broken by key, so that the odd cent goes to the same row on every page and in every export.
        self._keys = sorted(self._sums, key=lambda key: (key or date.max) if in_time else key)
        if not in_time:
            self._keys.sort(key=lambda key: -sum(self._sums[key][: len(KINDS)]))
        self._cents = split_table([[self._sums[key][index] for key in self._keys] for index in range(len(KINDS))])
        if cause and not in_time:
            # This follows the rounding, so that a row has the same cents in either order.
            column = _COLUMNS.index(CAUSE_COLUMNS[cause])
            order = sorted(range(len(self._keys)), key=lambda index: -self._sums[self._keys[index]][column])
            self._keys = [self._keys[index] for index in order]
            self._cents = [[cents[index] for index in order] for cents in self._cents]
        is_by_model = by == "model" or bool(selection.filters["model"])
        self._unrecorded_subagents = unrecorded_subagents_of_any_model(selection) if is_by_model else 0
        # The total is added up from the lines instead of queried, so that it matches them even while calls arrive.
        spent = self._spend(list(map(sum, zip(*self._sums.values(), strict=True))))
        self.overall = Line("Total", spent, split(spent[: len(KINDS)]), on_cause=self._on_cause(spent))
        self._previous: dict[Any, Line] | None = None
        if previous and self.dimension.is_comparable:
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
            found = Conversation.objects.select_related("project").in_bulk([line.key for line in lines])
            for line in lines:
                line.conversation = known = found.get(line.key)
                line.owner = " · ".join(filter(None, (known.project.name, known.user))) if known else ""
                if known and self.selection.may_read(known.project_id):
                    line.name, line.is_readable = known.heading, True
        return lines

    def top(self, count: int) -> list[Line]:
        """Return the first `count` lines, followed by one that sums all the others."""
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
        spent, previous = self._spend(sums), (self._previous or {}).get(key)
        return Line(self._name(key), spent, kinds, key, previous, on_cause=self._on_cause(spent))

    def _on_cause(self, spent: Spend) -> Amount | None:
        return Amount.of(getattr(spent, CAUSE_COLUMNS[self.cause])) if self.cause else None

    def _spend(self, sums: list[int]) -> Spend:
        spent = Spend(*sums)
        return spent._replace(unrecorded_subagents=self._unrecorded_subagents or spent.unrecorded_subagents)

    def _name(self, key: Any) -> str:
        if self.dimension.level == "time":
            return (
                "Undated" if not key else f"{key:%a} {day_name(key)}" if self.by == "day" else str(Period.month_of(key))
            )
        return str(key) or ("Not tagged" if self.by == "tag" else f"No {self.by}")

    def _read(self) -> Sums:
        if self.dimension.level == "time":
            days = sums_by_day(self.selection, _COLUMNS)
            return days if self.by == "day" else _regrouped(days, lambda day: day and day.replace(day=1))
        sums = sums_by(self.selection.rollups(), self.dimension.rollup_field, _COLUMNS)
        return self._by_one_tag(sums) if self.by == "tag" else sums

    def _by_one_tag(self, sums: Sums) -> Sums:
        """Regroup sums by the value of one tag. A call can have several, so rows for all would count it twice."""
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
