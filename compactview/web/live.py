"""Lets an open page ask whether it is behind, for the price of one small query. The asking is in live.js."""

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
    # Anything that differs whenever the page might.
    state: object
    # Those that the page announces when they are new, even if it has no room to list them.
    findings: FindingQuerySet | None = None


def page(view: View, scope_of: Callable[..., Scope]) -> View:
    """The view, answering 204 to a request that has already seen the current marker."""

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
    """A first load needs only to know which findings are old."""
    if scope.findings is None:
        return []
    latest = scope.findings.open().order_by(F("started_at").desc(nulls_last=True), "-number", "id")[:ANNOUNCED_FINDINGS]
    return [
        {"id": f.id} | ({"url": f.get_absolute_url(), "severity": f.severity, "message": f.message} if worded else {})
        for f in latest
    ]
