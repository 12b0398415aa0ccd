from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.reports import charts
from compactview.reports.spend import PURPOSES, spend
from compactview.store.models import Call
from compactview.web.filters import SelectionForm, filters, page_of
from compactview.web.navigation import link


@require_safe
def costs(request: HttpRequest) -> HttpResponse:
    form = filters(request, SelectionForm)
    spent = spend(form.selection)
    calls = Call.objects.filter(pk__in=form.selection.iterations().values("call"))
    days = [(day, [sums[purpose] for purpose in PURPOSES], sums.total()) for day, sums in sorted(spent.by_day.items())]
    context = {
        "form": form.with_choices(),
        "spend": spent,
        "purposes": PURPOSES.values(),
        "overall": [spent.overall[purpose] for purpose in PURPOSES],
        "undated": [spent.undated[purpose] for purpose in PURPOSES],
        "page": page_of(request, days[::-1]),
        **calls.aggregate(
            top_level=Sum("top_level_cost"), total=Sum("cost"), unpriced=Count("pk", filter=Q(cost=None))
        ),
    }
    return render(request, "costs.html", context)


@require_safe
def chart(request: HttpRequest) -> JsonResponse:
    form = filters(request, SelectionForm)
    return JsonResponse(
        charts.spend_by_day(
            spend(form.selection),
            lambda day, _: link("conversations", **form.cleaned_data | {"since": day, "until": day, "sort": "cost"}),
            recent="recent" in request.GET,
        )
    )
