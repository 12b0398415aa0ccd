"""The list of what to change, which the Costs page loads after itself because it replays every selected call."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.reports.costs.actions.ranking import what_to_change
from compactview.reports.costs.ledger import Ledger
from compactview.web.filters import SelectionForm, filters


@require_safe
def listing(request: HttpRequest) -> HttpResponse:
    ledger = Ledger(filters(request, SelectionForm).selection)
    return render(request, "costs/partials/actions.html", {"ledger": ledger, "actions": what_to_change(ledger)})
