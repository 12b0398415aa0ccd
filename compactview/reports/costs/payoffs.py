"""What a selection's summaries cost and saved. Each counts in the period in which it was written."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet, Sum

from compactview.reports.costs.cents import Amount, split, split_table
from compactview.reports.selection import Selection
from compactview.store.models import Compaction, Payoff

_FIGURES = ("summary_cost", "rebuild_cost", "saving")
_WORKED_OUT = Q(payoff__isnull=False)
_UNUSED = Q(outcome="ok", payoff=None, cost__isnull=False) & (Q(swapped=False) | Q(next_call=None))
_FAILED = Q(outcome="no-summary", cost__isnull=False)
# Every attempt that may have been billed is in exactly one of these.
VERDICTS = {
    "paid": Q(payoff__necessary=False, payoff__net__gte=0),
    "lost": Q(payoff__necessary=False, payoff__net__lt=0),
    "necessary": Q(payoff__necessary=True),
    "unused": _UNUSED,
    "failed": _FAILED,
    "unknown": ~(_WORKED_OUT | _UNUSED | _FAILED),
}
VERDICT_NAMES = {
    "paid": "Paid off",
    "lost": "Lost money",
    "necessary": "Necessary",
    "unused": "Never used",
    "failed": "Failed",
    "unknown": "Cannot be worked out",
}


@dataclass(frozen=True)
class Balance:
    """What a number of summaries cost and saved together, in nano-dollars."""

    count: int = 0
    summary_cost: int = 0
    rebuild_cost: int = 0
    saving: int = 0

    @property
    def cost(self) -> int:
        return self.summary_cost + self.rebuild_cost

    @property
    def net(self) -> int:
        return self.saving - self.cost


class RoundedBalance(NamedTuple):
    """A balance in cents that add up to its net. The two costs are negative."""

    saving: Amount
    summary: Amount
    rebuild: Amount
    net: Amount

    @property
    def cost(self) -> Amount:
        return self.saving - self.net


def in_cents(found: Payoff | Balance) -> RoundedBalance:
    saving, summary, rebuild = parts = split([found.saving, -found.summary_cost, -found.rebuild_cost])
    return RoundedBalance(saving, summary, rebuild, Amount.sum(parts))


class BalanceRow(NamedTuple):
    verdict: str
    name: str
    attempts: int
    # The saving, the two costs as negative amounts, and the net.
    amounts: list[Amount]


@dataclass(frozen=True)
class PayoffTotals:
    # There is one for each key of `VERDICTS` except "unknown", for which only the number of attempts is known.
    balances: dict[str, Balance]
    unknown: int
    # How many of the summary costs are estimates, and their sum.
    estimated: int
    estimated_cost: int

    @property
    def overall(self) -> Balance:
        rows = self.balances.values()
        return Balance(
            sum(row.count for row in rows),
            sum(row.summary_cost for row in rows),
            sum(row.rebuild_cost for row in rows),
            sum(row.saving for row in rows),
        )

    @property
    def lines(self) -> list[BalanceRow]:
        """A row for each verdict that occurs, followed by their total. They add up to the cent, across and down."""
        rows = {verdict: row for verdict, row in self.balances.items() if row.count}
        if not rows:
            return []
        exact = [(row.saving, -row.summary_cost, -row.rebuild_cost) for row in rows.values()]
        cents = zip(*split_table(list(zip(*exact, strict=True))), strict=True)
        table = [list(map(Amount, *row)) for row in zip(cents, exact, strict=True)]
        table.append([Amount.sum(column) for column in zip(*table, strict=True)])
        heads = [
            *((key, VERDICT_NAMES[key], row.count) for key, row in rows.items()),
            ("", "Total", self.overall.count),
        ]
        return [BalanceRow(*head, [*row, Amount.sum(row)]) for head, row in zip(heads, table, strict=True)]


def summaries(selection: Selection) -> QuerySet[Compaction]:
    """Return the compaction attempts that may have been billed."""
    return selection.compactions().exclude(kind="context-edit").exclude(outcome="rejected")


def payoff_totals(selection: Selection) -> PayoffTotals:
    estimated = _WORKED_OUT & Q(estimate_high__isnull=False)
    wanted: dict[str, Count | Sum] = {
        "estimated": Count("pk", filter=estimated),
        "estimated_cost": Sum("payoff__summary_cost", filter=estimated),
    }
    for verdict, test in VERDICTS.items():
        wanted[f"{verdict}_count"] = Count("pk", filter=test)
        if verdict in ("unused", "failed"):
            wanted[f"{verdict}_summary_cost"] = Sum("cost", filter=test)
        elif verdict != "unknown":
            wanted |= {f"{verdict}_{name}": Sum(f"payoff__{name}", filter=test) for name in _FIGURES}
    sums = {name: int(value or 0) for name, value in summaries(selection).aggregate(**wanted).items()}
    balances = {
        verdict: Balance(*(sums.get(f"{verdict}_{name}", 0) for name in ("count", *_FIGURES)))
        for verdict in VERDICTS
        if verdict != "unknown"
    }
    return PayoffTotals(balances, sums["unknown_count"], sums["estimated"], sums["estimated_cost"])
