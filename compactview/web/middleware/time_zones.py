"""Shows times and days in the reader's time zone."""

from collections.abc import Callable
from zoneinfo import ZoneInfo

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from compactview.reports.periods import zone_names

# static/js/controls.js keeps the browser's zone in it.
ZONE_COOKIE = "compactview_zone"


def readers_zone(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Activate the zone that the address names, or else the browser's. The API ignores the browser's."""

    def middleware(request: HttpRequest) -> HttpResponse:
        browsers = None if request.path.startswith("/api/") else request.COOKIES.get(ZONE_COOKIE)
        name = next((name for name in (request.GET.get("zone"), browsers) if name in zone_names()), None) or "UTC"
        with timezone.override(ZoneInfo(name)):
            return get_response(request)

    return middleware
