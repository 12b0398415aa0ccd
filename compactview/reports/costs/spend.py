"""Sums the stored rollups into the spend of a selection, and lists the ways in which that money is split."""

from datetime import date
from typing import Any, NamedTuple

from django.db.models import QuerySet, Sum

from compactview.analysis.costs.causes import CAUSE_COLUMNS, Causes
from compactview.reports.costs.cause_names import CAUSE_NAMES
from compactview.reports.costs.cents import Amount
from compactview.reports.periods import day_number, numbered_day
from compactview.reports.selection import Selection
from compactview.store.models import Rollup

KINDS = {
    "replies": "Replies",
    "summaries": "Summaries",
    "failed_summaries": "Failed summaries",
    "cache_rebuilds": "Cache rebuilds",
}
TOKEN_TYPES = {
    "input_cost": "Input",
    "cache_read_cost": "Cache read",
    "cache_write_cost": "Cache write",
    "output_cost": "Output",
    "searches_cost": "Web searches",
}


class Split(NamedTuple):
    """One way to divide the whole spend, without remainder, into parts that `Rollup` stores."""

    label: str
    # The key of its parts in the JSON export.
    export_key: str
    # The name of each part, by the field of `Rollup` and `Spend` that holds its cost.
    parts: dict[str, str]
    # Whether the field `x_cost` of a part has its number of tokens beside it, in the field `x`.
    counts_tokens: bool = False


# By the value of the parameter `split`, with the default first. Each gets a tab on the chart, a table in the ledger
# and in the printed review, and a key in the JSON export.
SPLITS = {
    "cause": Split("Cause", "by_cause_usd", {CAUSE_COLUMNS[key]: words.name for key, words in CAUSE_NAMES.items()}),
    "kind": Split("Paid for", "by_kind_usd", KINDS),
    "tokens": Split("Token type", "by_token_type_usd", TOKEN_TYPES, counts_tokens=True),
}
DEFAULT_SPLIT = next(iter(SPLITS))


class Spend(NamedTuple):
    """Sums of the `Rollup` fields with the same names. Money is in nano-dollars, and leaves out unpriced calls."""

    # A breakdown reads the fields before `top_level_cost`, and expects the four kinds to come first.
    replies: int = 0
    summaries: int = 0
    failed_summaries: int = 0
    cache_rebuilds: int = 0
    calls: int = 0
    unpriced_calls: int = 0
    calls_without_usage: int = 0
    lower_bound_calls: int = 0
    unpriced_iterations: int = 0
    unrecorded_subagents: int = 0
    cause_output: int = 0
    cause_new_content: int = 0
    cause_preamble: int = 0
    cause_history: int = 0
    cause_cache_expired: int = 0
    cause_cache_broken: int = 0
    cause_summaries: int = 0
    cause_cache_rebuilds: int = 0
    cause_other: int = 0
    top_level_cost: int = 0
    missing_cost: int = 0
    input_cost: int = 0
    cache_read_cost: int = 0
    cache_write_cost: int = 0
    output_cost: int = 0
    searches_cost: int = 0
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.replies + self.summaries + self.failed_summaries + self.cache_rebuilds

    @property
    def causes(self) -> Causes:
        return Causes(*(getattr(self, column) for column in CAUSE_COLUMNS.values()))

    @property
    def status(self) -> str:
        """Whether `total` is "measured" or a "lower-bound", or else why there is none: "unpriced" or "unknown"."""
        unknown = self.unpriced_iterations or self.calls_without_usage or self.lower_bound_calls
        unknown = unknown or self.unrecorded_subagents
        if unknown and not self.total:
            return "unpriced" if self.unpriced_iterations else "unknown"
        return "lower-bound" if unknown else "measured"

    @property
    def is_known(self) -> bool:
        return self.status in ("measured", "lower-bound")

    def describe(self, total: Amount) -> str:
        """Return the rounded total as it is shown: marked if it is a lower bound, and as a word if it is unknown."""
        return {"measured": str(total), "lower-bound": f"≥ {total}"}.get(self.status, self.status)


def spend(rollups: QuerySet[Rollup]) -> Spend:
    sums = rollups.aggregate(**{f"all_{name}": Sum(name, default=0) for name in Spend._fields})
    return Spend(*map(int, sums.values()))


def unrecorded_subagents_of_any_model(selection: Selection) -> int:
    """A subagent is counted under the model that started it, but may itself have used any."""
    rollups = selection.narrowed(model="").rollups()
    return int(rollups.aggregate(all=Sum("unrecorded_subagents", default=0))["all"])


def sums_by(rollups: QuerySet[Rollup], key: Any, columns: tuple[str, ...]) -> dict[Any, list[int]]:
    """Return the sums of the columns for each value of `key`, which is a field or an expression."""
    found = rollups.values_list(key).annotate(*(Sum(column) for column in columns))
    return {key: sums for key, *sums in found}


def sums_by_day(selection: Selection, columns: tuple[str, ...]) -> dict[date | None, list[int]]:
    """Return the sums of the columns for each day in the selection's time zone. Undated calls have the key None."""
    rollups = selection.rollups()
    slots = _slot_range(rollups)
    found = sums_by(rollups, day_number(selection.zone, *slots) if slots else "slot", columns)
    return {None if number is None else numbered_day(number): sums for number, sums in found.items()}


def _slot_range(rollups: QuerySet[Rollup]) -> tuple[int, int] | None:
    # Two queries, since SQLite reads an index from one end only for a lone minimum or maximum.
    slots = rollups.filter(slot__isnull=False).order_by("slot").values_list("slot", flat=True)
    first, last = slots.first(), slots.last()
    return None if first is None or last is None else (first, last)
