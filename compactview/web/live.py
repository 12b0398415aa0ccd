"""Keeps open pages up to date.

static/js/live.js polls the page's own URL and sends the marker that the page was rendered with. The marker is a hash of
a small query, which differs for each kind of page. If it is unchanged, the answer is 204 and the view does not run.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import wraps
from typing import Any, NamedTuple

from django.db.models import Count, F, Max, Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from compactview.history.text import one_line
from compactview.history.values import digest
from compactview.reports.selection import Selection
from compactview.store.models import Finding, RecordGroup
from compactview.store.models.triage import FindingQuerySet
from compactview.web.access.permissions import permitted

SEEN_HEADER = "Compactview-Seen"
ANNOUNCED_FINDINGS = 5
# An unfinished import that has been silent for this long was interrupted.
IMPORT_STALLED_AFTER = timedelta(minutes=2)

View = Callable[..., HttpResponse]


class Scope(NamedTuple):
    """What a live page depends on. The functions below that are named after pages each return one."""

    # A value that changes whenever the page's content may have changed.
    state: object
    # The findings that the page announces when they are new, even if it has no room to list them.
    findings: FindingQuerySet | None = None


def page(view: View, scope_of: Callable[..., Scope]) -> View:
    """Wrap a view so that it answers 204 if the request's marker is still current."""

    @wraps(view)
    def live_view(request: HttpRequest, **arguments: Any) -> HttpResponse:
        # Read before the view reads anything, so that a page is never older than its marker.
        scope = scope_of(request, **arguments)
        marker, seen = digest(repr(scope.state)).hex(), request.headers.get(SEEN_HEADER)
        if seen == marker:
            return HttpResponse(status=204, headers={"Cache-Control": "no-store"})
        state = {"marker": marker, "is_update": seen is not None, "findings": _latest(scope, worded=seen is not None)}
        request.live = state  # type: ignore[attr-defined]
        return view(request, **arguments)

    return live_view


def projects(request: HttpRequest, **_: str) -> Scope:
    return Scope(list(_shown(request).projects().values_list("pk", "writes")))


def overview(request: HttpRequest) -> Scope:
    return Scope(projects(request).state, _shown(request).with_text().findings().open().exclude(severity="info"))


def imports(request: HttpRequest) -> Scope:
    reading = Q(finished=False, updated_at__gte=timezone.now() - IMPORT_STALLED_AFTER)
    files = permitted(request).files().aggregate(Max("updated_at"), reading=Count("pk", filter=reading))
    return Scope((projects(request).state, files, permitted(request).waiting().count()))


def conversation(request: HttpRequest, id: str) -> Scope:
    return _one_conversation(conversation__call=id)


def compaction(request: HttpRequest, id: str) -> Scope:
    return _one_conversation(conversation__compaction=id)


def _shown(request: HttpRequest) -> Selection:
    return replace(permitted(request), project=one_line(request.GET.get("project", "")))


def _one_conversation(**lookup: str) -> Scope:
    return Scope(
        list(RecordGroup.objects.filter(**lookup).values_list("pk", "writes")), Finding.objects.filter(**lookup)
    )


def _latest(scope: Scope, *, worded: bool) -> list[dict[str, str]]:
    """Return the latest open findings. A first load gets only their ids, to tell later which ones are new."""
    if scope.findings is None:
        return []
    latest = scope.findings.open().order_by(F("started_at").desc(nulls_last=True), "-number", "id")[:ANNOUNCED_FINDINGS]
    return [
        {"id": f.id} | ({"url": f.get_absolute_url(), "severity": f.severity, "message": f.message} if worded else {})
        for f in latest
    ]
