"""Where the money went."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date

from django.db.models import Sum

from compactview.reports.selection import Selection
from compactview.store.models import UsageIteration

Purpose = UsageIteration.Purpose
PURPOSES = {Purpose.REPLY: "Replies", Purpose.SUMMARY: "Summaries", Purpose.FAILED_SUMMARY: "Failed summaries"}


@dataclass
class Spend:
    """Priced calls only, by purpose."""

    by_day: dict[date, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    undated: Counter[str] = field(default_factory=Counter)
    overall: Counter[str] = field(default_factory=Counter)

    @property
    def total(self) -> int:
        return self.overall.total()

    @property
    def undated_total(self) -> int:
        return self.undated.total()

    @property
    def on_compaction(self) -> int:
        return self.overall[Purpose.SUMMARY] + self.overall[Purpose.FAILED_SUMMARY]

    @property
    def compaction_share(self) -> float | None:
        return self.on_compaction / self.total if self.total else None


def spend(selection: Selection) -> Spend:
    result = Spend()
    sums = selection.iterations().exclude(cost=None).values_list("slot", "purpose").annotate(total=Sum("cost"))
    for slot, purpose, total in sums:
        (result.undated if slot is None else result.by_day[selection.day_of(slot)])[purpose] += int(total)
        result.overall[purpose] += int(total)
    return result
