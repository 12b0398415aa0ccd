"""The first page: spend and its causes, outcomes and the worst findings."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.reports.compactions.outcomes import outcomes, with_losses
from compactview.reports.costs.ledger import Ledger
from compactview.store.models.triage import WORST_FIRST
from compactview.web.filters import SelectionForm, filters

WORST_FINDINGS = 6


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    selection = filters(request, SelectionForm).whole_project
    ledger = Ledger(selection)
    totals = ledger.totals
    if not totals.calls:
        return render(request, "overview/welcome.html", {"analysing": selection.waiting().exists()})
    findings = selection.with_text().findings().open()
    worst = findings.exclude(severity="info").select_related("conversation").order_by(*WORST_FIRST)
    context = {
        "totals": totals,
        "ledger": ledger,
        "lossy_count": with_losses(selection.with_text().compactions()).count(),
        "outcomes": outcomes(selection.compactions()),
        "conversation_count": selection.conversations().count(),
        "finding_count": findings.count(),
        "findings": worst[:WORST_FINDINGS],
        "reviews_all": selection.with_text().visible == selection.visible,
    }
    return render(request, "overview/overview.html", context)
