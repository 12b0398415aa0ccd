"""Counts how often compaction succeeds and fails. Context edits cannot fail, so they are left out."""

from collections import Counter, defaultdict
from datetime import date
from typing import NamedTuple

from django.db.models import Count, QuerySet

from compactview.analysis.rules import RULES
from compactview.reports.selection import Selection
from compactview.store.models import Compaction, Finding

OUTCOME_NAMES = {"ok": "Summarised", "no-summary": "No summary", "rejected": "Rejected", "unknown": "Not recorded"}
_LOSSES = [code for code, rule in RULES.items() if rule.group in ("content", "meaning")]


class Outcomes(NamedTuple):
    attempts: int
    failed: int
    # The number of attempts whose outcome was recorded.
    known: int

    @property
    def failure_rate(self) -> float | None:
        return self.failed / self.known if self.known else None


def outcomes(compactions: QuerySet[Compaction]) -> Outcomes:
    counts = Counter(dict(_summaries(compactions).values_list("outcome").annotate(Count("pk"))))
    return Outcomes(counts.total(), counts["no-summary"] + counts["rejected"], counts.total() - counts["unknown"])


def with_losses(compactions: QuerySet[Compaction]) -> QuerySet[Compaction]:
    """Keep the compactions that have an open error or warning about something that they lost."""
    losses = Finding.objects.filter(code__in=_LOSSES).exclude(severity="info").open()
    return compactions.filter(pk__in=losses.values("compaction"))


def outcomes_by_day(compactions: QuerySet[Compaction], selection: Selection) -> dict[date, Counter[str]]:
    days: dict[date, Counter[str]] = defaultdict(Counter)
    for slot, outcome, count in _summaries(compactions).values_list("slot", "outcome").annotate(Count("pk")):
        if slot is not None:
            days[selection.day_of(slot)][outcome] += count
    return days


def _summaries(compactions: QuerySet[Compaction]) -> QuerySet[Compaction]:
    return compactions.exclude(kind="context-edit").order_by()
