"""The context processor for the header and menu of every page, and a helper that builds links."""

from functools import cache
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from compactview.store.accounts.models import Role
from compactview.web.access.policy import need_to_read
from compactview.web.access.viewers import viewer

SECTIONS = {
    "overview": "Overview",
    "conversations": "Conversations",
    "compactions": "Compactions",
    "findings": "Findings",
    "costs": "Costs",
    "search": "Search",
    "imports": "Imports",
}
KEYS = {"search": "/"}
# Pages whose address does not begin with that of their section.
SECTION_OF_PATH = {"calls": "conversations", "messages": "conversations", "pins": "search"}


def link(route: str, *args: object, **query: object) -> str:
    """Return the URL of a route, with those query parameters that are not empty."""
    given = urlencode({name: value for name, value in query.items() if value})
    return (reverse(route, args=args) if args else _address(route)) + (f"?{given}" if given else "")


@cache
def _address(route: str) -> str:
    return reverse(route)


def navigation(request: HttpRequest) -> dict[str, Any]:
    requester, project = viewer(request), request.GET.get("project", "")
    first = request.path.split("/")[1]
    current = "/" + SECTION_OF_PATH.get(first, first)
    projects = requester.projects(Role.COSTS)
    # A reviewer's page finds nothing in a project where they see costs only, and would say that there is nothing.
    costs_only = bool(project) and any(p.name == project and not requester.has(Role.REVIEWER, p.pk) for p in projects)
    route_here = request.resolver_match.view_name if request.resolver_match else ""
    sections = [
        {
            "name": name,
            "key": KEYS.get(route),
            "url": link(route, project="" if costs_only and need is not Role.COSTS else project),
            "current": link(route).rstrip("/") == current.rstrip("/"),
        }
        for route, name in SECTIONS.items()
        if isinstance(need := need_to_read(route), Role) and requester.has(need)
    ]
    return {
        "sections": sections,
        "viewer": requester,
        "all_projects": projects,
        "has_samples": lambda: any(each.synthetic for each in projects),
        "shows_samples": lambda: any(each.synthetic and each.name == project for each in projects),
        "is_for_reviewers": need_to_read(route_here) is Role.REVIEWER,
        "reviews_here": requester.reviews and not costs_only,
        "reviewed_projects": requester.projects(Role.REVIEWER),
        "current_project": project,
        "lacks_project": lambda: project and all(each.name != project for each in projects),
        "time_zone": timezone.get_current_timezone(),
        "live": getattr(request, "live", None),
        "plotly_script": "vendor/plotly.js-basic-4.2.0/plotly-basic.min.js",
    }
