"""Ranks waste and swap mistakes by what they cost. The result has no recorded text, so any role may see it."""

from dataclasses import dataclass

from django.db.models import Count, Max, Min, Q, Sum

from compactview.analysis.findings.definitions import SEVERITIES, Rule, Severity
from compactview.analysis.rules import RULES
from compactview.reports.selection import Selection

_RANKED = [code for code, rule in RULES.items() if rule.group in ("swap", "waste")]


@dataclass(frozen=True)
class Priority:
    rule: Rule
    severity: Severity
    count: int
    conversations: int
    # None where no finding has a known cost; `uncosted` counts those that have none.
    cost: int | None
    uncosted: int
    fix: str


def priorities(selection: Selection) -> list[Priority]:
    """Return the open findings grouped by rule: the most expensive first, then those of unknown cost by severity."""
    groups = (
        selection.findings()
        .open()
        .filter(~Q(severity="info") | Q(cost__gt=0), code__in=_RANKED)
        .values("code")
        .annotate(
            worst=Min("rank"),
            count=Count("pk"),
            conversations=Count("conversation", distinct=True),
            total=Sum("cost"),
            uncosted=Count("pk", filter=Q(cost=None)),
            first_fix=Min("fix"),
            last_fix=Max("fix"),
        )
    )
    ranked = [
        Priority(
            RULES[group["code"]],
            SEVERITIES[group["worst"]],
            group["count"],
            group["conversations"],
            None if group["total"] is None else int(group["total"]),
            group["uncosted"],
            RULES[group["code"]].shared_fix(group["first_fix"], group["last_fix"]),
        )
        for group in groups
    ]
    return sorted(ranked, key=lambda p: (-(p.cost or 0), SEVERITIES.index(p.severity), -p.count, p.rule.code))
