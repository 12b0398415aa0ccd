"""The page that says which compactions saved money and which lost it."""

from django import forms
from django.db.models import F
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from compactview.reports.costs.payoff_charts import payoff_curve
from compactview.reports.costs.payoffs import VERDICT_NAMES, VERDICTS, payoff_totals, summaries
from compactview.store.models import Payoff
from compactview.web.filters import SelectionForm, filters, page_of


class VerdictForm(forms.Form):
    verdict = forms.ChoiceField(required=False, choices=VERDICT_NAMES)


@require_safe
def payoffs(request: HttpRequest) -> HttpResponse:
    form = filters(request, SelectionForm)
    selection, verdict = form.selection, filters(request, VerdictForm).cleaned_data["verdict"] or "lost"
    net = Coalesce("payoff__net", -F("cost"))
    listed = summaries(selection).filter(VERDICTS[verdict]).select_related("payoff", "conversation__project")
    order = net.desc(nulls_last=True) if verdict == "paid" else net.asc(nulls_last=True)
    page = page_of(request, listed.annotate(net=net).order_by(order, "pk"))
    context = {
        "form": form.with_choices(),
        "totals": payoff_totals(selection),
        "verdict": verdict,
        "verdicts": VERDICT_NAMES,
        "page": page,
        "rows": [(found, selection.may_read(found.conversation.project_id)) for found in page],
    }
    return render(request, "costs/payoffs.html", context)


@require_safe
def chart(request: HttpRequest, id: str) -> JsonResponse:
    return JsonResponse(payoff_curve(get_object_or_404(Payoff, pk=id)))
