"""Findings by rule, and those of one rule."""

from typing import NamedTuple

from django.db.models import Count, F, Max, Min, Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.analysis.compactions.api_errors import ERROR_CODES
from compactview.analysis.findings.definitions import SEVERITIES
from compactview.analysis.rules import RULES
from compactview.history.annotations import OPEN
from compactview.store.models import Mute
from compactview.store.models.triage import WORST_FIRST
from compactview.web.filters import STATUS_FILTERS, FindingFilters, filters, page_of


class StatusTab(NamedTuple):
    value: str | None
    name: str
    findings: int
    is_current: bool


def _statuses(form: FindingFilters, **only: str) -> dict[str, StatusTab]:
    counts = form.of_any_status().filter(**only).count_by_status()
    counts.update({"": sum(counts[status] for status in OPEN), "all": counts.total()})
    asked = form.cleaned_data["status"]
    return {key: StatusTab(key or None, name, counts[key], key == asked) for key, name in STATUS_FILTERS.items()}


@require_safe
def findings(request: HttpRequest) -> HttpResponse:
    form = filters(request, FindingFilters)
    sums = (
        form.findings()
        .values("code")
        .annotate(
            count=Count("pk"),
            conversations=Count("conversation", distinct=True),
            total=Sum("cost"),
            worst=Min("rank"),
            first_fix=Min("fix"),
            last_fix=Max("fix"),
        )
    )
    groups = [
        {
            **group,
            "rule": rule,
            "severity": SEVERITIES[group["worst"]],
            "fix": rule.shared_fix(group["first_fix"], group["last_fix"]),
        }
        for group in sums.order_by("worst", F("total").desc(nulls_last=True), "-count", "code")
        if (rule := RULES.get(group["code"]))
    ]
    mutes = Mute.objects.filter(project__in=form.selection.projects(), code__in=RULES)
    fired = set(form.of_any_status().values_list("code", flat=True).distinct())
    context = {
        "form": form.with_choices(),
        "statuses": _statuses(form),
        "groups": groups,
        "silent": [rule for code, rule in RULES.items() if code not in fired],
        "mutes": mutes.values("code").distinct().order_by("code"),
    }
    return render(request, "findings/listing.html", context)


@require_safe
def rule(request: HttpRequest, code: str) -> HttpResponse:
    if code not in RULES:
        raise Http404
    form = filters(request, FindingFilters)
    found = form.findings().filter(code=code).with_note().select_related("conversation").order_by(*WORST_FIRST)
    projects = form.selection.projects()
    return render(
        request,
        "findings/rule.html",
        {
            "rule": RULES[code],
            "error_codes": ERROR_CODES if RULES[code].is_last_resort else None,
            "form": form.with_choices(),
            "page": page_of(request, found),
            "statuses": _statuses(form, code=code),
            "mutes": Mute.objects.filter(code=code, project__in=projects).select_related("project").order_by("pk"),
            "mutable": projects.exclude(mute__code=code),
        },
    )
