"""Lets an address name a conversation by a session's id, and use the names and ids from before a merge."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

from compactview.history.text import one_line
from compactview.store.accounts.models import Role
from compactview.store.models import Call, Conversation, FormerId, FormerName, Project
from compactview.store.projects.names import has_session
from compactview.web.access.policy import Need, is_reading, need_of
from compactview.web.access.viewers import viewer


class AliasMiddleware(MiddlewareMixin):
    """Runs before the access check, and looks only in the projects that the viewer may see."""

    def process_view(
        self, request: HttpRequest, view: object, args: object, arguments: dict[str, Any]
    ) -> HttpResponse | None:
        name, route = one_line(request.GET.get("project", "")), request.resolver_match
        if not (name or arguments) or route is None or need_of(request) is Need.NOTHING:
            return None
        projects, query = viewer(request).projects(Role.COSTS), request.GET.copy()
        merged = FormerName.objects.filter(project__in=projects)
        if name and (current := merged.filter(name=name).values_list("project__name", flat=True).first()):
            query["project"] = current
        found = {
            key: _current_id(value, projects, may_be_session="conversations/" in route.route)
            for key, value in arguments.items()
            if key in ("id", "call") and isinstance(value, str)
        }
        if route.view_name == "project":
            found["id"] = merged.filter(number=arguments["id"]).values_list("project", flat=True).first()
        changed = {key: value for key, value in found.items() if value}
        if not changed and query == request.GET:
            return None
        # Programs need not follow redirects, so they are answered at the address that they asked for.
        if is_reading(request) and not route.namespace:
            path = reverse(route.view_name, kwargs=route.captured_kwargs | changed)  # type: ignore[attr-defined]
            return redirect(f"{path}?{query.urlencode()}" if query else path)
        arguments.update(changed)
        request.GET = query  # type: ignore[assignment]
        return None


def _current_id(id: str, projects: QuerySet[Project], *, may_be_session: bool) -> str | int | None:
    """Returns None unless the id is an alias."""
    if may_be_session and Call.objects.filter(pk=id).exists():
        return None
    current = FormerId.objects.filter(pk=id, project__in=projects).values_list("current", flat=True).first()
    if current or not may_be_session:
        return current
    sessions = Conversation.objects.filter(has_session(id), project__in=projects)
    return sessions.order_by("-calls", "pk").values_list("pk", flat=True).first()
