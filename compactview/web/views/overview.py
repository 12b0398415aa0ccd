from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.reports import stored
from compactview.reports.outcomes import outcomes
from compactview.reports.selection import Selection
from compactview.reports.spend import spend
from compactview.store import pending
from compactview.web.filters import SelectionForm, filters
from compactview.web.views.findings import WORST_FIRST

WORST_FINDINGS = 6


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    selection = Selection(project=filters(request, SelectionForm).selection.project)
    totals = stored.totals(selection.conversations())
    if not totals.calls:
        return render(request, "welcome.html", {"analysing": pending.stale().exists()})
    findings = selection.findings().exclude(severity="info")
    context = {
        "totals": totals,
        "spend": spend(selection),
        "outcomes": outcomes(selection.compactions()),
        "conversation_count": selection.conversations().count(),
        "finding_count": findings.count(),
        "findings": findings.select_related("conversation").order_by(*WORST_FIRST)[:WORST_FINDINGS],
    }
    return render(request, "overview.html", context)
