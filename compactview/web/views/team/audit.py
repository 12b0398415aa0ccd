"""The audit log: who removed what, and when."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.history.text import one_line
from compactview.store.models import Call
from compactview.web.access.permissions import visible_audit_entries
from compactview.web.access.viewers import viewer
from compactview.web.filters import page_of


@require_safe
def audit_log(request: HttpRequest) -> HttpResponse:
    entries = visible_audit_entries(viewer(request)).order_by("-at", "-pk")
    if name := one_line(request.GET.get("project", "")):
        entries = entries.filter(Q(project_name=name) | Q(project__name=name))
    page = page_of(request, entries)
    # A conversation is found by the id of any of its calls. Those that were deleted get no link.
    existing = Call.objects.filter(pk__in=[entry.conversation for entry in page]).values_list("pk", flat=True)
    return render(request, "team/audit_log.html", {"page": page, "existing": set(existing)})
