from django.db.models import Count, F, Min, QuerySet, Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.analysis.api_errors import ERROR_CODES
from compactview.analysis.findings import SEVERITIES
from compactview.analysis.rules import RULES
from compactview.store.models import Finding
from compactview.web.filters import FindingFilters, filters, page_of

WORST_FIRST = ("rank", F("started_at").desc(nulls_last=True), "conversation_id", "number")


def _chosen(form: FindingFilters) -> QuerySet[Finding]:
    found = form.selection.findings()
    return found.filter(severity=form.cleaned_data["severity"]) if form.cleaned_data["severity"] else found


@require_safe
def findings(request: HttpRequest) -> HttpResponse:
    form = filters(request, FindingFilters)
    sums = (
        _chosen(form)
        .values("code")
        .annotate(
            count=Count("pk"), conversations=Count("conversation", distinct=True), total=Sum("cost"), worst=Min("rank")
        )
    )
    groups = [
        {**group, "rule": RULES[group["code"]], "severity": SEVERITIES[group["worst"]]}
        for group in sums.order_by("worst", F("total").desc(nulls_last=True), "-count", "code")
        if group["code"] in RULES
    ]
    silent = [rule for code, rule in RULES.items() if all(group["code"] != code for group in groups)]
    return render(request, "findings.html", {"form": form.with_choices(), "groups": groups, "silent": silent})


@require_safe
def rule(request: HttpRequest, code: str) -> HttpResponse:
    if code not in RULES:
        raise Http404
    form = filters(request, FindingFilters)
    found = _chosen(form).filter(code=code).select_related("conversation").order_by(*WORST_FIRST)
    return render(
        request,
        "rule.html",
        {
            "rule": RULES[code],
            "error_codes": ERROR_CODES if RULES[code].is_last_resort else None,
            "form": form.with_choices(),
            "page": page_of(request, found),
        },
    )
