"""The page that estimates what other compaction settings would have cost."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.analysis.costs.tracks import SUMMARY_TOKENS
from compactview.reports.costs.actions.losses import describe_losses
from compactview.reports.costs.clients import API, AUTO_COMPACT_RESERVE, CLAUDE_CODE
from compactview.reports.costs.payoff_charts import cost_by_trigger
from compactview.reports.costs.what_if import what_if
from compactview.web.filters import SelectionForm, filters


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    form = filters(request, SelectionForm)
    model = what_if(form.selection, tails=[None])
    points = model.curve()
    context = {
        "form": form.with_choices(),
        "model": model,
        "points": points,
        # Of equally cheap triggers, the highest loses least.
        "cheapest": min(reversed(points), key=lambda point: point.cost, default=None),
        "losses": describe_losses(form.selection),
        "summary_tokens": SUMMARY_TOKENS,
        "api": API,
        "claude_code": CLAUDE_CODE,
        "reserve": AUTO_COMPACT_RESERVE,
    }
    return render(request, "costs/what_if.html", context)


@require_safe
def chart(request: HttpRequest) -> JsonResponse:
    return JsonResponse(cost_by_trigger(what_if(filters(request, SelectionForm).selection)))
