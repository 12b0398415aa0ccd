"""The costs of a selection. The overview, the cost pages, the exports and the report all take their totals here."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Count, Exists, F, Max, Min, OuterRef, QuerySet, Sum
from django.db.models.functions import Coalesce
from django.utils.text import slugify

from compactview.analysis.costs.cache_breaks import BREAK_REASONS
from compactview.analysis.costs.causes import CAUSE_COLUMNS
from compactview.analysis.costs.totals import Totals
from compactview.history.text import counted
from compactview.pricing.money import dollars
from compactview.reports.costs.breakdowns import Breakdown
from compactview.reports.costs.carrying import DearMessage, dearest
from compactview.reports.costs.cause_names import CAUSE_NAMES, CauseName
from compactview.reports.costs.cents import Amount, split
from compactview.reports.costs.payoffs import PayoffTotals, payoff_totals
from compactview.reports.costs.spend import SPLITS, Spend, Split, spend, unrecorded_subagents_of_any_model
from compactview.reports.periods import Period, day_name
from compactview.reports.selection import Selection
from compactview.store.derive.preferences import price_basis
from compactview.store.models import UsageIteration


class Part(NamedTuple):
    """One part of a split of the spend, with its cost in the period before and its share of the total."""

    key: str
    name: str
    amount: Amount
    previous: Amount | None
    share: float | None
    tokens: int | None


class CauseLine(NamedTuple):
    cause: str
    words: CauseName
    part: Part


class CompactionCost(NamedTuple):
    """What summaries cost, with the estimates for those that were not recorded."""

    summaries: int
    low: int
    high: int
    # The share of summaries and cache rebuilds in the spend, where the spend too includes the estimates.
    share: float
    estimated: bool
    # Whether some summaries have neither a recorded cost nor an estimate.
    lacks_some: bool


class Exclusion(NamedTuple):
    """Calls whose cost is wholly or partly missing from the total, with the range of that cost if it is known."""

    code: str
    calls: int
    text: str
    low: int | None = None
    high: int | None = None
    likely: int | None = None

    @property
    def cost(self) -> str:
        if self.high is None:
            return "unknown" if self.low is None else f"≥ {dollars(self.low)}"
        ends = " to ".join(map(dollars, dict.fromkeys((self.low, self.high))))
        return f"about {dollars(self.likely)} ({ends})" if self.likely else ends


@dataclass
class Ledger:
    """What the selected calls cost, how that compares with the period before, and what the total leaves out."""

    selection: Selection
    # If a cause is chosen, the rows are sorted by it, and only usage that has some of it is listed.
    cause: str = ""

    @cached_property
    def spend(self) -> Spend:
        # An analysis that ends after the sums are read must still count as pending, so that is looked up first.
        _ = self.is_pending
        spent = spend(self.selection.rollups())
        if self.selection.filters["model"]:
            return spent._replace(unrecorded_subagents=unrecorded_subagents_of_any_model(self.selection))
        return spent

    @property
    def totals(self) -> Totals:
        """The same sums in the form of the report's `totals`."""
        spent, selection, unrecorded = self.spend, self.selection, self._unrecorded_summaries
        calls, unpriced = spent.calls, spent.unpriced_calls
        if selection.cuts_conversations:
            # The API's filters on calls go by usage, which a rejected call does not have.
            calls -= selection.calls().filter(is_recorded=True, cost=0, iterations=None).count()
        if spent.unpriced_iterations > unpriced:
            # A call counts for the model that answered. An unpriced advisor has no calls, but must not look free.
            unpriced = selection.iterations().filter(cost=None).values("call").distinct().count()
        return Totals(
            calls=calls,
            input=spent.input,
            output=spent.output,
            cache_read=spent.cache_read,
            cache_write=spent.cache_write,
            priced_cost=spent.total,
            priced_top_level_cost=spent.top_level_cost,
            unpriced_calls=unpriced,
            calls_without_usage=spent.calls_without_usage,
            lower_bound_calls=spent.lower_bound_calls,
            missing_cost=spent.missing_cost,
            unrecorded_subagents=spent.unrecorded_subagents,
            unrecorded_summaries=unrecorded["all"],
            estimate_low=int(unrecorded["low"] or 0),
            estimate_high=int(unrecorded["high"] or 0),
            estimate_likely=int(unrecorded["likely"] or 0),
            causes=spent.causes,
        )

    @property
    def total(self) -> Amount:
        return Amount.of(self.spend.total)

    @property
    def total_text(self) -> str:
        return self.spend.describe(self.total)

    @property
    def is_empty(self) -> bool:
        return not any(self.spend)

    @property
    def has_dated_spend(self) -> bool:
        return self.spend.total > (0 if self.selection.since or self.selection.until else self.undated.total)

    @property
    def lacks_summaries(self) -> bool:
        """Whether some summaries were written by calls that were not recorded, and so are not in the total."""
        return any(exclusion.code in ("estimated", "unrecorded") for exclusion in self.exclusions)

    @property
    def default_view(self) -> str:
        return "iteration" if self.selection.conversation or self.cause else "conversation"

    @cached_property
    def causes(self) -> list[CauseLine]:
        """The causes that cost something in this period or the one before, recorded or not, the dearest first."""
        found = map(CauseLine, CAUSE_NAMES, CAUSE_NAMES.values(), self.parts(SPLITS["cause"]))
        understated = self.understated_causes
        lines = [line for line in found if line.part.amount or line.part.previous or line.cause in understated]
        return sorted(lines, key=lambda line: -line.part.amount.exact)

    @property
    def understated_causes(self) -> dict[str, int]:
        """The causes that cost more than was recorded, each with the estimate of the rest, or 0 without one."""
        spent, sums = self.spend, self._unrecorded_summaries
        found = {"output": spent.missing_cost} if spent.lower_bound_calls else {}
        return found | ({"summaries": int(sums["likely"] or 0)} if sums["all"] else {})

    @property
    def largest_avoidable(self) -> CauseLine | None:
        return next((line for line in self.causes if line.words.is_avoidable and line.part.amount), None)

    @cached_property
    def break_reasons(self) -> list[tuple[str, Amount]]:
        """What broken caches cost for each reason, the dearest first and those without one last."""
        if not self.spend.cause_cache_broken:
            return []
        broken = self.selection.iterations().filter(cause_cache_broken__gt=0)
        sums = broken.values_list("break_reason").annotate(cost=Sum("cause_cache_broken"))
        ranked = sorted(sums, key=lambda pair: (not pair[0], -pair[1]))
        return [(BREAK_REASONS.get(reason, "No reason in the log"), Amount.of(int(cost))) for reason, cost in ranked]

    def _spent_on(self, *causes: str) -> Amount:
        return Amount.sum([line.part.amount for line in self.causes if line.cause in causes])

    @property
    def on_summaries(self) -> Amount:
        return self._spent_on("summaries")

    @property
    def on_rebuilds(self) -> Amount:
        return self._spent_on("cache_rebuilds")

    @property
    def on_lost_caches(self) -> Amount:
        return self._spent_on("cache_expired", "cache_broken")

    @property
    def lost_cache_share(self) -> float | None:
        return self.on_lost_caches.exact / self.spend.total if self.spend.total else None

    @cached_property
    def compaction(self) -> CompactionCost | None:
        """None if nothing is known to have been spent on compaction."""
        spent, sums = self.spend, self._unrecorded_summaries
        likely, low, high = (spent.cause_summaries + int(sums[end] or 0) for end in ("likely", "low", "high"))
        if not likely + spent.cause_cache_rebuilds:
            return None
        share = (likely + spent.cause_cache_rebuilds) / (spent.total - spent.cause_summaries + likely)
        return CompactionCost(likely, low, high, share, bool(sums["estimated"]), sums["all"] > sums["estimated"])

    @property
    def top_level_misses_much(self) -> bool:
        """Whether top-level usage misses at least 1% of the spend. With transcripts, that part is seldom recorded."""
        return 0 < self.spend.total <= 100 * self.hidden.exact

    @property
    def top_level(self) -> Amount:
        return Amount.of(self.spend.top_level_cost)

    @property
    def hidden(self) -> Amount:
        """The cost that a tool would miss if it read only the top-level usage of each response."""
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
        return self.selection.filters

    @cached_property
    def previous(self) -> "Ledger | None":
        """The ledger of the period before, or None if that has no calls: recording may simply have begun later."""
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
    def dearest(self) -> list[DearMessage]:
        return dearest(self.selection)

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
        return self.parts(SPLITS["kind"])

    @property
    def splits(self) -> list[tuple[Split, list[Part]]]:
        return [(each, self.parts(each)) for each in SPLITS.values()]

    @cached_property
    def undated(self) -> Spend:
        return spend(replace(self.selection, since=None, until=None).rollups().filter(slot=None))

    @cached_property
    def _unrecorded_summaries(self) -> dict[str, Any]:
        """How many summaries have no recorded usage, how many of those have an estimate, and the summed estimates."""
        unpriced = UsageIteration.objects.filter(call=OuterRef("paid_by"), cost=None)
        unrecorded = self.selection.compactions().filter(~Exists(unpriced), cost=None, outcome="ok")
        return (
            unrecorded.exclude(kind="context-edit")
            .exclude(is_in_unlisted_usage=True)
            .aggregate(
                all=Count("pk"),
                estimated=Count("estimate_high"),
                low=Sum("estimate_low"),
                high=Sum("estimate_high"),
                likely=Sum("estimate_likely"),
            )
        )

    @cached_property
    def exclusions(self) -> list[Exclusion]:
        sums = self._unrecorded_summaries
        spent, undated = self.spend, self.undated if self.selection.since or self.selection.until else Spend()
        undated_cost = undated.total if undated.is_known else None
        found = [
            _exclusion("estimated", sums["estimated"], "summary call", "not recorded, estimated")._replace(
                low=sums["low"], high=sums["high"], likely=sums["likely"]
            ),
            _exclusion("unrecorded", sums["all"] - sums["estimated"], "summary call", "not recorded, with no estimate"),
            _exclusion("undated", undated.calls, "call", "without a date, and so in no period")._replace(
                low=undated_cost, high=undated_cost if undated.status == "measured" else None
            ),
            _exclusion("unpriced", spent.unpriced_calls, "call", "to a model without a price"),
            _exclusion("no-usage", spent.calls_without_usage, "call", "without recorded usage"),
            _exclusion("subagents", spent.unrecorded_subagents, "subagent", "whose calls were not recorded"),
            _exclusion(
                "lower-bound", spent.lower_bound_calls, "call", "without a final output count: the rest, estimated"
            )._replace(low=spent.missing_cost or None, high=spent.missing_cost or None),
        ]
        return [exclusion for exclusion in found if exclusion.calls]

    def breakdown(self, by: str, tag_name: str = "") -> Breakdown:
        return Breakdown(self.selection, by, tag_name, self.previous.selection if self.previous else None, self.cause)

    def iterations(self) -> QuerySet[UsageIteration]:
        if self.cause:
            column = CAUSE_COLUMNS[self.cause]
            return self.selection.iterations().filter(**{f"{column}__gt": 0}).order_by(f"-{column}", "call", "index")
        # Ordering by the time slot first changes nothing in the result, but lets the database use its index.
        order = (F("slot").asc(nulls_last=True), "call__started_at", "conversation", "call__step", "index")
        return self.selection.iterations().order_by(*order)

    @property
    def on_cause(self) -> int:
        return int(getattr(self.spend, CAUSE_COLUMNS[self.cause]))

    def latest_months(self, count: int) -> list[Period]:
        """Return up to `count` months, going back from the last one with calls, whichever period is selected."""
        whole = self.selection.whole_conversations().conversations()
        ends = whole.aggregate(first=Min(Coalesce("started_at", "last_call_at")), last=Max("last_call_at"))
        if ends["last"] is None:
            return []
        first, last = (moment.astimezone(self.selection.zone).date() for moment in ends.values())
        months = [Period.month_of(last)]
        while len(months) < count and months[-1].since > first:
            months.append(months[-1].before())
        return months

    def parts(self, chosen: Split) -> list[Part]:
        """Return the parts of one split, rounded so that they add up to the total."""
        names = chosen.parts

        def amounts(spent: Spend) -> list[Amount]:
            return split([getattr(spent, key) for key in names])

        before = amounts(self.previous.spend) if self.previous and self.previous.spend.is_known else None
        parts = [
            Part(
                key,
                name,
                amount,
                before[index] if before else None,
                amount.exact / self.spend.total if self.spend.total else None,
                getattr(self.spend, key.removesuffix("_cost"), None) if chosen.counts_tokens else None,
            )
            for index, ((key, name), amount) in enumerate(zip(names.items(), amounts(self.spend), strict=True))
        ]
        if chosen.counts_tokens:
            # Web searches have no tokens, and are listed only if they cost something.
            return [part for part in parts if part.tokens is not None or part.amount or part.previous]
        return parts


def _exclusion(code: str, calls: int, noun: str, why: str) -> Exclusion:
    return Exclusion(code, calls, f"{counted(calls, noun)} {why}")
