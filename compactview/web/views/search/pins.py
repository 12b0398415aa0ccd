"""The page of pinned facts, which are phrases that no compaction in a project may drop."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from compactview.analysis.rules import lost_pinned_fact
from compactview.history.text import clean
from compactview.store.annotations import pins as pinning
from compactview.store.models import Pin
from compactview.web.access.permissions import permitted
from compactview.web.filters import SelectionForm, filters, page_of
from compactview.web.navigation import link


@require_http_methods(["GET", "POST"])
def pins(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        project = get_object_or_404(permitted(request).projects(), name=clean(request.POST.get("project", "")))
        try:
            pinning.pin(project, request.POST.get("phrase", ""))
            messages.success(
                request, "Pinned. Every compaction in the project that drops it, past or future, gets a finding."
            )
        except pinning.CannotPin as error:
            messages.error(request, str(error))
        return redirect(link("pins", project=project.name))
    selection = filters(request, SelectionForm).selection
    found = Pin.objects.filter(project__in=selection.projects()).select_related("project").order_by("-created_at", "pk")
    context = {
        "page": page_of(request, found),
        "pin_rule": lost_pinned_fact.RULE,
        "finding_count": selection.findings().open().filter(code=lost_pinned_fact.RULE.code).count(),
    }
    return render(request, "search/pins.html", context)


@require_POST
def unpin(request: HttpRequest, id: int) -> HttpResponse:
    pinned = get_object_or_404(Pin, pk=id, project__in=permitted(request).projects())
    pinning.unpin(pinned)
    return redirect(link("pins", project=pinned.project.name))
