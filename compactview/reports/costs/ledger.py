"""A selection's costs against those of the period before, with what is not in the total set apart."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, F, Max, Min, QuerySet, Sum
from django.db.models.functions import Coalesce
from django.utils.text import slugify

from compactview.history.text import counted
from compactview.pricing.money import dollars
from compactview.reports.costs.breakdowns import Breakdown
from compactview.reports.costs.cents import Amount, split
from compactview.reports.costs.payoffs import PayoffTotals, payoff_totals
from compactview.reports.costs.spend import KINDS, TOKEN_TYPES, Spend, spend
from compactview.reports.periods import Period, day_name
from compactview.reports.selection import Selection
from compactview.store.derive.preferences import price_basis
from compactview.store.models import UsageIteration


class Part(NamedTuple):
    key: str
    name: str
    amount: Amount
    previous: Amount | None
    share: float | None
    tokens: int | None


class Aside(NamedTuple):
    """Calls whose cost is not in the total, or not all of it."""

    code: str
    calls: int
    text: str
    low: int | None = None
    high: int | None = None

    @property
    def cost(self) -> str:
        if self.high is None:
            return "unknown" if self.low is None else f"≥ {dollars(self.low)}"
        return " to ".join(map(dollars, dict.fromkeys((self.low, self.high))))


@dataclass
class Ledger:
    selection: Selection

    @cached_property
    def spend(self) -> Spend:
        return spend(self.selection.rollups())

    @property
    def total(self) -> Amount:
        return Amount.of(self.spend.total)

    @property
    def stated(self) -> str:
        return self.spend.state(self.total)

    @property
    def is_empty(self) -> bool:
        return not any(self.spend)

    @property
    def has_dated_spend(self) -> bool:
        return self.spend.total > (0 if self.selection.since or self.selection.until else self.undated.total)

    @property
    def lacks_summaries(self) -> bool:
        return any(aside.code in ("estimated", "unrecorded") for aside in self.asides)

    @property
    def usual_view(self) -> str:
        return "iteration" if self.selection.conversation else "conversation"

    @property
    def on_summaries(self) -> Amount:
        return Amount.sum([part.amount for part in self.kinds if part.key in ("summaries", "failed_summaries")])

    @property
    def on_rebuilds(self) -> Amount:
        return next(part.amount for part in self.kinds if part.key == "cache_rebuilds")

    @property
    def top_level(self) -> Amount:
        return Amount.of(self.spend.top_level_cost)

    @property
    def hidden(self) -> Amount:
        return self.total - self.top_level

    @property
    def period(self) -> Period | None:
        since, until = self.selection.since, self.selection.until
        return Period(since, until) if since and until and since <= until else None

    @property
    def title(self) -> str:
        ends = (("from", self.selection.since), ("until", self.selection.until))
        return str(self.period or " ".join(f"{word} {day_name(day)}" for word, day in ends if day) or "all time")

    @property
    def slug(self) -> str:
        if self.period and self.period.months == 1:
            return f"{self.period.since:%Y-%m}"
        return slugify(self.title)

    @property
    def is_running(self) -> bool:
        return self.period is not None and self.period.until >= datetime.now(self.selection.zone).date()

    @property
    def filters(self) -> dict[str, str]:
        return {name: getattr(self.selection, name) for name in ("project", "user", "model", "tag", "conversation")}

    @cached_property
    def previous(self) -> "Ledger | None":
        """None if it has no calls: a log that starts later does not show that nothing was spent."""
        if self.period is None:
            return None
        before = Ledger(replace(self.selection, **self.period.before()._asdict()))
        return None if before.is_empty else before

    @property
    def change(self) -> float | None:
        if not (self.previous and self.previous.spend.total and self.spend.is_known):
            return None
        return self.spend.total / self.previous.spend.total - 1

    @cached_property
    def payoffs(self) -> PayoffTotals:
        return payoff_totals(self.selection)

    @property
    def net_saving(self) -> Amount | None:
        return Amount.of(self.payoffs.overall.net) if self.payoffs.overall.count else None

    @cached_property
    def prices(self) -> str:
        return price_basis()

    @cached_property
    def is_pending(self) -> bool:
        return self.selection.waiting().exists()

    @property
    def kinds(self) -> list[Part]:
        return self._parts(KINDS)

    @property
    def token_types(self) -> list[Part]:
        parts = self._parts(TOKEN_TYPES)
        return [part for part in parts if part.tokens is not None or part.amount or part.previous]

    @cached_property
    def undated(self) -> Spend:
        return spend(replace(self.selection, since=None, until=None).rollups().filter(slot=None))

    @cached_property
    def asides(self) -> list[Aside]:
        # Asking for no cost first spares the database a look at the call of every other compaction.
        unrecorded = self.selection.compactions().filter(cost=None, paid_by__is_recorded=False, outcome="ok")
        sums = unrecorded.exclude(kind="context-edit").aggregate(
            all=Count("pk"), estimated=Count("estimate_high"), low=Sum("estimate_low"), high=Sum("estimate_high")
        )
        spent, undated = self.spend, self.undated if self.selection.since or self.selection.until else Spend()
        undated_cost = undated.total if undated.is_known else None
        found = [
            _aside("estimated", sums["estimated"], "summary call", "not recorded, estimated")._replace(
                low=sums["low"], high=sums["high"]
            ),
            _aside("unrecorded", sums["all"] - sums["estimated"], "summary call", "not recorded, with no estimate"),
            _aside("undated", undated.calls, "call", "without a date, and so in no period")._replace(
                low=undated_cost, high=undated_cost if undated.status == "measured" else None
            ),
            _aside("unpriced", spent.unpriced_calls, "call", "to a model without a price"),
            _aside("no-usage", spent.calls_without_usage, "call", "without recorded usage"),
            _aside(
                "lower-bound", spent.lower_bound_calls, "call", "cut short, for whatever followed the recorded usage"
            ),
        ]
        return [aside for aside in found if aside.calls]

    def breakdown(self, by: str, tag_name: str = "") -> Breakdown:
        return Breakdown(self.selection, by, tag_name, self.previous.selection if self.previous else None)

    def iterations(self) -> QuerySet[UsageIteration]:
        # A call's time lies in its slot, so the slot adds nothing to the order but its index.
        order = (F("slot").asc(nulls_last=True), "call__started_at", "conversation", "call__step", "index")
        return self.selection.iterations().order_by(*order)

    def latest_months(self, count: int) -> list[Period]:
        """Whatever the period, from the last month with calls backwards."""
        whole = replace(self.selection, since=None, until=None, model="", tag="").conversations()
        ends = whole.aggregate(first=Min(Coalesce("started_at", "last_call_at")), last=Max("last_call_at"))
        if ends["last"] is None:
            return []
        first, last = (moment.astimezone(self.selection.zone).date() for moment in ends.values())
        months = [Period.month_of(last)]
        while len(months) < count and months[-1].since > first:
            months.append(months[-1].before())
        return months

    def _parts(self, names: dict[str, str]) -> list[Part]:
        def amounts(spent: Spend) -> list[Amount]:
            return split([getattr(spent, key) for key in names])

        before = amounts(self.previous.spend) if self.previous and self.previous.spend.is_known else None
        return [
            Part(
                key,
                name,
                amount,
                before[index] if before else None,
                amount.exact / self.spend.total if self.spend.total else None,
                getattr(self.spend, key.removesuffix("_cost"), None) if key in TOKEN_TYPES else None,
            )
            for index, ((key, name), amount) in enumerate(zip(names.items(), amounts(self.spend), strict=True))
        ]


def _aside(code: str, calls: int, noun: str, why: str) -> Aside:
    return Aside(code, calls, f"{counted(calls, noun)} {why}")
