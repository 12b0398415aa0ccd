"""The list of compactions, with what went missing at each and why some failed."""

from datetime import date

from django import forms
from django.db.models import F, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.analysis.rules import lost_instruction, no_summary
from compactview.analysis.statements.ranking import LIKELY_DECISION
from compactview.reports import charts
from compactview.reports.compactions.failures import FAILED, FAILURE_REASON, FAILURE_REASONS, failures_by_reason
from compactview.reports.compactions.outcomes import OUTCOME_NAMES, outcomes, outcomes_by_day, with_losses
from compactview.store.models import Compaction, Finding, Statement
from compactview.store.models.triage import WORST_FIRST_IN_ORDER
from compactview.web.filters import CompactionFilters, filters, page_of
from compactview.web.navigation import link

_LATEST_FIRST = (F("started_at").desc(nulls_last=True), "conversation", "-number")
_MOST_MISSING_FIRST = (F("statements_missing").desc(nulls_last=True), F("statements_dropped").desc(nulls_last=True))
# A row already tells what these findings would.
_IN_OTHER_COLUMNS = (lost_instruction.RULE.code, no_summary.RULE.code)


class ListFilters(CompactionFilters):
    """Unlike in the API, `stop_reason` finds only failures, by the reasons in the page's table."""

    outcome = forms.ChoiceField(
        required=False, choices={"": "All", "lost": "Lost something", "failed": "Failed", **OUTCOME_NAMES}
    )
    stop_reason = forms.CharField(
        label="Why it failed",
        required=False,
        widget=forms.Select(choices=[("", "All"), *((reason, reason) for reason in FAILURE_REASONS)]),
    )
    sort = forms.ChoiceField(required=False, choices={"": "Latest", "missing": "Most missing"})

    def of_any_reason(self) -> QuerySet[Compaction]:
        found, kind, outcome = self.selection.compactions(), self.cleaned_data["kind"], self.cleaned_data["outcome"]
        if kind:
            found = found.filter(kind=kind)
        if outcome == "lost":
            found = with_losses(found)
        elif outcome:
            found = found.filter(FAILED) if outcome == "failed" else found.filter(outcome=outcome)
        return found

    def compactions(self) -> QuerySet[Compaction]:
        found, reason = self.of_any_reason(), self.cleaned_data["stop_reason"]
        return found.alias(reason=FAILURE_REASON).filter(reason=reason) if reason else found


@require_safe
def compactions(request: HttpRequest) -> HttpResponse:
    form = filters(request, ListFilters)
    found = form.compactions()
    # A row quotes only what the compaction's own page highlights, so that a dropped question raises no alarm.
    missing = Statement.objects.filter(
        compaction=OuterRef("pk"), fate=Statement.Fate.MISSING, rank__gte=LIKELY_DECISION
    )
    findings = Finding.objects.filter(compaction=OuterRef("pk")).exclude(severity="info")
    worst = findings.exclude(code__in=_IN_OTHER_COLUMNS).open().order_by(*WORST_FIRST_IN_ORDER)
    listed = found.select_related("conversation").annotate(
        is_lower_bound=F("paid_by__lower_bound"),
        failure_reason=FAILURE_REASON,
        first_missing=Subquery(missing.values("text")[:1]),
        its_context=Subquery(missing.values("context")[:1]),
        worst_finding=Subquery(worst.values("message")[:1]),
    )
    order = (*_MOST_MISSING_FIRST, *_LATEST_FIRST) if form.cleaned_data["sort"] else _LATEST_FIRST
    context = {
        "form": form.with_choices(),
        "page": page_of(request, listed.order_by(*order)),
        "outcomes": outcomes(found),
        "dated": found.exclude(slot=None).exclude(kind="context-edit").exists(),
        "failures": failures_by_reason(form.of_any_reason()),
    }
    return render(request, "compactions/listing.html", context)


@require_safe
def chart(request: HttpRequest) -> JsonResponse:
    form = filters(request, ListFilters)
    days = outcomes_by_day(form.compactions(), form.selection)

    def rows_behind(day: date, outcome: str) -> str:
        wanted = "lost" if form.cleaned_data["outcome"] == "lost" else outcome
        return link("compactions", **form.cleaned_data | {"since": day, "until": day, "outcome": wanted})

    return JsonResponse(charts.outcomes_by_day(days, rows_behind))
