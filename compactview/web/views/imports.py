from datetime import timedelta

from django.contrib import messages
from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from compactview import samples as sample_data
from compactview.history.text import one_line
from compactview.store import deleting, pending
from compactview.store.demo import NameTaken, load_samples
from compactview.store.importing import SENDER, Importer, summary
from compactview.store.models import Family, ImportedFile, Project
from compactview.web.filters import page_of
from compactview.web.fragments import is_fragment
from compactview.web.navigation import link

# An unfinished import that has been silent for this long was interrupted.
SILENCE = timedelta(minutes=2)
LISTED_PROBLEMS = 3
LISTED_SENDERS = 20


@require_safe
def imports(request: HttpRequest) -> HttpResponse:
    files = ImportedFile.objects.order_by("-updated_at", "-pk").prefetch_related("projects")
    if project := one_line(request.GET.get("project", "")):
        # What could not be read at all belongs to no project, and may be what the reader is missing.
        files = files.filter(Q(projects__name=project) | Q(format=SENDER, projects=None))
    context = {
        "page": page_of(request, files.exclude(format=SENDER)),
        "senders": files.filter(format=SENDER)[:LISTED_SENDERS],
        "alive_since": timezone.now() - SILENCE,
        "waiting": pending.stale().count(),
        "failures": Family.objects.exclude(failure="").values_list("failure", flat=True)[:LISTED_PROBLEMS],
        "projects": Project.objects.annotate(
            conversations=Count("conversation"), calls=Sum("conversation__calls", default=0)
        ).order_by("name"),
    }
    return render(request, "imports.html", context)


@require_safe
def problems(request: HttpRequest, id: int) -> HttpResponse:
    file = get_object_or_404(ImportedFile, pk=id)
    return render(request, "import_problems.html", {"file": file, "page": page_of(request, file.problems)})


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    """Reads the files now: a raw upload may hold API keys, so it is never put in the store to wait."""
    importer = Importer(project=request.POST.get("project", "").strip())
    files = [
        importer.read(file, ImportedFile(name=one_line(file.name or "upload"), size=file.size))
        for file in request.FILES.getlist("files")
    ]
    if not files:
        messages.error(request, "Choose at least one file.")
    elif any(file.added or file.duplicates for file in files):
        messages.success(request, f"{summary(files)}.")
    else:
        messages.error(request, "No Messages call could be read. The list below says why.")
    return HttpResponseClientRedirect(link("imports")) if is_fragment(request) else redirect("imports")


@require_POST
def samples(request: HttpRequest) -> HttpResponse:
    try:
        load_samples()
    except NameTaken as error:
        messages.error(request, f"Not loaded: {error}.")
        return redirect("imports")
    pending.Analyst().settle()
    return redirect(link("overview", project=sample_data.PROJECT))


@require_http_methods(["GET", "POST"])
def delete_project(request: HttpRequest, id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=id)
    if request.method == "GET":
        return render(request, "delete_project.html", {"project": project})
    deleting.delete_project(project)
    messages.success(request, f"The project {project.name} is deleted.")
    return redirect("overview")
