"""The page that estimates what other compaction settings would have cost."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.analysis.costs.replays import SUMMARY_TOKENS
from compactview.reports.costs.payoff_charts import cost_by_trigger
from compactview.reports.costs.what_if import MAX_CALLS, what_if
from compactview.web.filters import SelectionForm, filters


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    form = filters(request, SelectionForm)
    model = what_if(form.selection)
    curve = model.curve(None)
    today = curve[model.today].cost if model.today else model.recorded.cost
    rows = [
        {"trigger": trigger, **replay._asdict(), "change": f"{replay.cost / today - 1:+.1%}".replace("-", "−")}
        for trigger, replay in (curve.items() if today else ())
    ]
    context = {
        "form": form.with_choices(),
        "model": model,
        "rows": rows,
        # Of equally cheap triggers, the highest loses least.
        "cheapest": min(reversed(rows), key=lambda row: row["cost"], default=None),
        "max_calls": MAX_CALLS,
        "summary_tokens": SUMMARY_TOKENS,
    }
    return render(request, "costs/what_if.html", context)


@require_safe
def chart(request: HttpRequest) -> JsonResponse:
    return JsonResponse(cost_by_trigger(what_if(filters(request, SelectionForm).selection)))
