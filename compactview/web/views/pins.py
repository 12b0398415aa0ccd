from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from compactview.history.text import clean
from compactview.store import pins as pinning
from compactview.store.models import Pin, Project
from compactview.web.filters import SelectionForm, filters, page_of
from compactview.web.navigation import link


@require_http_methods(["GET", "POST"])
def pins(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        project = get_object_or_404(Project, name=clean(request.POST.get("project", "")))
        try:
            pinning.pin(project, request.POST.get("phrase", ""))
            messages.success(
                request, "Pinned. Every compaction in the project that drops it, past or future, gets a finding."
            )
        except pinning.CannotPin as error:
            messages.error(request, str(error))
        return redirect(link("pins", project=project.name))
    found = Pin.objects.select_related("project").order_by("-created_at", "pk")
    if name := filters(request, SelectionForm).selection.project:
        found = found.filter(project__name=name)
    return render(request, "pins.html", {"page": page_of(request, found)})


@require_POST
def unpin(request: HttpRequest, id: int) -> HttpResponse:
    pinned = get_object_or_404(Pin.objects.select_related("project"), pk=id)
    pinning.unpin(pinned)
    return redirect(link("pins", project=pinned.project.name))
