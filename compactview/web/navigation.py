"""What every page's frame needs."""

from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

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


def link(route: str, *args: object, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value})
    return reverse(route, args=args) + (f"?{given}" if given else "")


def navigation(request: HttpRequest) -> dict[str, Any]:
    asking, project = viewer(request), request.GET.get("project", "")
    current = "/" + request.path.split("/")[1]
    sections = [
        {
            "name": name,
            "key": KEYS.get(route),
            "url": link(route, project=project),
            "current": reverse(route).rstrip("/") == current.rstrip("/"),
        }
        for route, name in SECTIONS.items()
        if isinstance(need := need_to_read(route), Role) and asking.has(need)
    ]
    return {
        "sections": sections,
        "viewer": asking,
        "all_projects": asking.projects(Role.COSTS),
        "reviewed_projects": asking.projects(Role.REVIEWER),
        "current_project": project,
        "live": getattr(request, "live", None),
        "plotly_script": f"{settings.PLOTLY_PREFIX}/plotly.min.js",
    }
