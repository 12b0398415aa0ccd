"""Sums over calls that keep the unknown apart from zero."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import add, sub

from compactview.analysis.compactions.compaction import AnalysedCompaction, CompactionIndex
from compactview.analysis.costs.causes import CAUSE_COLUMNS, CauseIndex, Causes
from compactview.analysis.costs.missing_usage import missing_cost
from compactview.analysis.timeline.steps import Step
from compactview.history.values import Json
from compactview.pricing.money import to_usd, usd_range


@dataclass
class Totals:
    calls: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    priced_cost: int = 0
    priced_top_level_cost: int = 0
    unpriced_calls: int = 0
    # Accepted calls whose usage was not recorded at all, and those for which it is only a lower bound.
    calls_without_usage: int = 0
    lower_bound_calls: int = 0
    # An estimate of what those lower bounds leave out.
    missing_cost: int = 0
    # Subagents that ran, but none of whose calls were recorded.
    unrecorded_subagents: int = 0
    # Summaries whose usage was not recorded, and the estimate for those of them that have one.
    unrecorded_summaries: int = 0
    estimate_low: int = 0
    estimate_high: int = 0
    estimate_likely: int = 0
    # The priced cost, split by cause.
    causes: Causes = field(default_factory=Causes)

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(add, vars(self).values(), vars(other).values()))

    def __sub__(self, other: "Totals") -> "Totals":
        return Totals(*map(sub, vars(self).values(), vars(other).values()))

    def add(self, step: Step) -> None:
        if not step.call.is_recorded:
            return
        bill, usage = step.bill, step.call.usage
        self.calls += 1
        self.priced_cost += bill.total or 0
        self.priced_top_level_cost += bill.top_level or 0
        self.unpriced_calls += bill.unpriced
        self.calls_without_usage += usage is None and bill.total is None
        self.lower_bound_calls += usage is not None and not usage.final
        self.unrecorded_subagents += step.call.unrecorded_subagents
        for charge in bill.charges:
            self.input += charge.tokens.input
            self.output += charge.tokens.output
            self.cache_read += charge.tokens.cache_read
            self.cache_write += charge.tokens.cache_write

    def add_estimate(self, compaction: AnalysedCompaction) -> None:
        if compaction.is_in_unlisted_usage:
            return
        if compaction.summary is not None and compaction.cost is None and not compaction.payer.bill.unpriced:
            low, high, likely = compaction.estimate or (0, 0, 0)
            self.unrecorded_summaries += 1
            self.estimate_low += low
            self.estimate_high += high
            self.estimate_likely += likely

    @property
    def unknown_calls(self) -> int:
        return self.unpriced_calls + self.calls_without_usage

    @property
    def is_lower_bound(self) -> bool:
        return bool(self.unknown_calls or self.lower_bound_calls or self.unrecorded_subagents)

    @property
    def cost(self) -> int | None:
        return None if self.is_lower_bound and not self.priced_cost else self.priced_cost

    @property
    def top_level_cost(self) -> int | None:
        return None if self.cost is None else self.priced_top_level_cost

    @property
    def hidden_cost(self) -> int | None:
        return None if self.cost is None else self.priced_cost - self.priced_top_level_cost

    def columns(self) -> dict[str, int]:
        """Returns the sums by the names of the columns that store them."""
        return {name: value for name, value in vars(self).items() if name != "causes"} | self.causes.columns()

    def as_json(self) -> Json:
        return {
            "calls": self.calls,
            "tokens": {name: getattr(self, name) for name in ("input", "output", "cache_read", "cache_write")},
            "cost_usd": to_usd(self.cost),
            "top_level_cost_usd": to_usd(self.top_level_cost),
            "causes_usd": {
                name: None if self.cost is None else to_usd(amount)
                for name, amount in zip(CAUSE_COLUMNS, self.causes, strict=True)
            },
            "unpriced_calls": self.unpriced_calls,
            "calls_without_usage": self.calls_without_usage,
            "lower_bound_calls": self.lower_bound_calls,
            "estimated_missing_cost_usd": to_usd(self.missing_cost or None),
            "unrecorded_subagents": self.unrecorded_subagents,
            "unrecorded_summaries": self.unrecorded_summaries,
            "estimated_cost_usd": usd_range(self.estimate_low, self.estimate_high, self.estimate_likely),
        }


def totals_of(steps: Iterable[Step], compactions: CompactionIndex, causes: CauseIndex) -> Totals:
    totals = Totals()
    for step in steps:
        totals.add(step)
        totals.missing_cost += missing_cost(step, compactions.timeline)
        for explained in causes.of(step):
            totals.causes += explained.causes
        for compaction in compactions.attempted_by(step):
            totals.add_estimate(compaction)
    return totals
