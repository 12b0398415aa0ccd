"""Support for the URLs that return a whole page to a browser and a fragment to htmx."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_vary_headers


def is_fragment(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def cache_headers(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Keep the Back button from showing a cached fragment as a page, and recorded text out of shared caches."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        patch_vary_headers(response, ["HX-Request"])
        response.setdefault("Cache-Control", "private, no-cache")
        return response

    return middleware
