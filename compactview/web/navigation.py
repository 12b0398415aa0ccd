"""What every page's frame needs."""

from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from compactview.store.models import Project

SECTIONS = {
    "overview": "Overview",
    "conversations": "Conversations",
    "compactions": "Compactions",
    "findings": "Findings",
    "costs": "Costs",
    "imports": "Imports",
}


def link(route: str, *args: object, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value})
    return reverse(route, args=args) + (f"?{given}" if given else "")


def navigation(request: HttpRequest) -> dict[str, Any]:
    project = request.GET.get("project", "")
    current = "/" + request.path.split("/")[1]
    sections = [
        {
            "name": name,
            "url": link(route, project=project),
            "current": reverse(route).rstrip("/") == current.rstrip("/"),
        }
        for route, name in SECTIONS.items()
    ]
    return {
        "sections": sections,
        "all_projects": Project.objects.all(),
        "current_project": project,
        "live": getattr(request, "live", None),
        "plotly_script": f"{settings.PLOTLY_PREFIX}/plotly.min.js",
    }
