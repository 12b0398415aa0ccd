"""The list of compactions, and how often they fail."""

from django.db.models import Count, F
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.analysis.compactions.stop_reasons import STOP_REASONS
from compactview.reports import charts
from compactview.reports.compactions.outcomes import outcomes, outcomes_by_day
from compactview.web.filters import MAX_CHOICES, CompactionFilters, filters, page_of
from compactview.web.navigation import link


@require_safe
def compactions(request: HttpRequest) -> HttpResponse:
    form = filters(request, CompactionFilters)
    found, everything = form.compactions(), form.selection.compactions()
    seen = everything.exclude(stop_reason="").values_list("stop_reason", flat=True).distinct()[:MAX_CHOICES]
    reasons = sorted({*STOP_REASONS, *seen, form.cleaned_data["stop_reason"]} - {""})
    form.fields["stop_reason"].widget.choices = [("", "All"), *((reason, reason) for reason in reasons)]
    failures = everything.filter(outcome="no-summary", kind="on-demand").values_list("stop_reason")
    counts = dict(failures.annotate(Count("pk")))
    listed = found.select_related("conversation").order_by(
        F("started_at").desc(nulls_last=True), "conversation", "-number"
    )
    context = {
        "form": form.with_choices(),
        "page": page_of(request, listed.annotate(is_lower_bound=F("paid_by__lower_bound"))),
        "outcomes": outcomes(found),
        "dated": found.exclude(slot=None).exclude(kind="context-edit").exists(),
        "stop_reasons": [(reason, explanation, counts.get(reason, 0)) for reason, explanation in STOP_REASONS.items()],
    }
    return render(request, "compactions/listing.html", context)


@require_safe
def chart(request: HttpRequest) -> JsonResponse:
    form = filters(request, CompactionFilters)
    days = outcomes_by_day(form.compactions(), form.selection)
    return JsonResponse(
        charts.outcomes_by_day(
            days,
            lambda day, outcome: link(
                "compactions", **form.cleaned_data | {"since": day, "until": day, "outcome": outcome}
            ),
        )
    )
