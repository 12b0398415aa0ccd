"""The Imports page: uploads, samples, and the result of each file and sender."""

# Django's `UploadedFile` takes a type argument only in its stubs.
from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from compactview import samples as sample_data
from compactview.history.records import MAX_PROJECT_NAME
from compactview.history.text import counted, one_line
from compactview.reports.imported_files import conversations_by_file
from compactview.sources import formats
from compactview.sources.files.bundles import BundledFile, bundled
from compactview.sources.reading import PURGE_NEEDS_ADMIN, summary
from compactview.sources.times import parse_time
from compactview.store.derive import pending
from compactview.store.ingest import demo
from compactview.store.ingest.importing import SENDER, Importer
from compactview.store.models import Conversation, ImportedFile, RecordGroup
from compactview.store.projects.names import projects_named
from compactview.web.access.permissions import may_import_purges, may_upload, permitted
from compactview.web.access.viewers import viewer
from compactview.web.filters import page_of
from compactview.web.live import IMPORT_STALLED_AFTER
from compactview.web.middleware.htmx import is_fragment
from compactview.web.navigation import link

LISTED_PROBLEMS = 3
LISTED_SENDERS = 20


@require_safe
def imports(request: HttpRequest) -> HttpResponse:
    allowed = permitted(request)
    files = allowed.files().order_by("-updated_at", "-pk").prefetch_related("projects")
    if project := one_line(request.GET.get("project", "")):
        # Also list senders of which nothing could be read. They have no project, but may explain missing calls.
        files = files.filter(Q(projects__name=project) | Q(format=SENDER, projects=None))
    failed = RecordGroup.objects.filter(allowed.owner("")).exclude(failure="")
    senders, files = files.filter(format=SENDER)[:LISTED_SENDERS], files.exclude(format=SENDER)
    faulty = files.exclude(problems=[])
    page = page_of(request, faulty if request.GET.get("having") == "problems" else files)
    ids = conversations_by_file(allowed.calls(), [file.name for file in page])
    lone = Conversation.objects.in_bulk([min(own) for own in ids.values() if len(own) == 1])
    context = {
        "page": page,
        "files": [(file, len(ids[file.name]), lone.get(min(ids[file.name], default=""))) for file in page],
        "file_count": files.count(),
        "faulty_count": faulty.count(),
        "senders": [(sender, parse_time(sender.bookmark.get("problems_at"))) for sender in senders],
        "alive_since": timezone.now() - IMPORT_STALLED_AFTER,
        "waiting": allowed.waiting().count(),
        "failures": failed.values_list("failure", flat=True)[:LISTED_PROBLEMS],
    }
    return render(request, "imports/listing.html", context)


@require_safe
def problems(request: HttpRequest, id: int) -> HttpResponse:
    file = get_object_or_404(permitted(request).files(), pk=id)
    return render(request, "imports/problems.html", {"file": file, "page": page_of(request, file.problems)})


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    """Import the files within the request. A raw upload may hold API keys, so it must not be stored for later."""
    name, requester = request.POST.get("project", "").strip(), viewer(request)
    project = (permitted(request).projects() & projects_named(one_line(name, MAX_PROJECT_NAME))).first()
    if not may_upload(requester, project):
        raise BadRequest("Name a project in which you are a reviewer.")
    importer = Importer(project=name, by=requester.name, may_purge=may_import_purges(requester, project))
    files = [
        importer.read(file, ImportedFile(name=one_line(file.name or "upload"), size=file.size), bundle)
        for file, bundle in _bundled(request.FILES.getlist("files"))
    ]
    if project:
        # Include the files that held no call, or the uploader would not be allowed to see their problems.
        project.files.add(*files)
    if not files:
        messages.error(request, "Choose at least one file.")
    elif any(file.added or file.duplicates for file in files):
        level = messages.WARNING if any(file.problems for file in files) else messages.SUCCESS
        messages.add_message(request, level, " ".join([f"{summary(files)}.", *_faults(files)]))
    else:
        messages.error(request, " ".join(["No call could be read.", *_faults(files)]))
    return HttpResponseClientRedirect(link("imports")) if is_fragment(request) else redirect("imports")


def _bundled(uploads: list[UploadedFile[bytes]]) -> Iterator[tuple[UploadedFile[bytes], list[BundledFile]]]:
    """Yield each upload that is to be read, with the files that can only be read together with it."""
    names = [file.name or "" for file in uploads]
    for file, bundle in bundled(zip(names, uploads, strict=True), formats.FORMATS):
        files = [BundledFile(each.name or "", each.size or 0, partial(_rewound, each)) for each in bundle]
        yield file, files if len(files) > 1 else []


def _rewound(file: UploadedFile[bytes]) -> AbstractContextManager[UploadedFile[bytes]]:
    """Django closes the file when the request ends, and it may be read again before then."""
    return nullcontext(file.open())


def _faults(files: list[ImportedFile]) -> Iterator[str]:
    """Yield a sentence for each of the first files that were not read whole."""
    faulty = [file for file in files if file.problems]
    for file in faulty[:LISTED_PROBLEMS]:
        name, (line, message), more = one_line(file.name, 60), file.problems[0], len(file.problems) - 1
        extent = "was read in part" if file.added or file.duplicates else "was refused"
        # That advice is long, and is given whole in the list below the banner.
        brief = "only an admin of the project can import a purge" if message == PURGE_NEEDS_ADMIN else message
        cause = one_line(brief.partition(". ")[0], 120)
        place = f"line {line:,}: " if line else ""
        yield f"{name} {extent} ({place}{cause}{f', and {more:,} more' if more else ''})."
    if unnamed := len(faulty[LISTED_PROBLEMS:]):
        yield f"See below for the problems of {counted(unnamed, 'more file')}."


@require_POST
def samples(request: HttpRequest) -> HttpResponse:
    try:
        demo.load_samples()
    except demo.NameTaken as error:
        messages.error(request, f"Not loaded: {error}.")
        return redirect("imports")
    pending.Analyst().settle()
    return redirect(link("overview", project=sample_data.PROJECT))


@require_POST
def remove_samples(request: HttpRequest) -> HttpResponse:
    """Ask first if marks or trials would go too, since loading the samples again does not bring those back."""
    marks, trials = demo.work_on_samples()
    if (marks.exists() or trials.exists()) and "confirmed" not in request.POST:
        return render(request, "imports/remove_samples.html", {"marks": marks.count(), "trials": trials.count()})
    demo.remove_samples(viewer(request).name)
    messages.success(request, "The samples are removed.")
    return redirect("overview")
