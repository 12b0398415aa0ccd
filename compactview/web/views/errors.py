"""The handlers for 400, 404 and 500."""

import sys

from django.core.exceptions import BadRequest, DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from compactview.store.database.outages import is_outage
from compactview.web.middleware.database import disconnect
from compactview.web.middleware.outages import unavailable


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Render the page without the request, so that a request for a foreign host is not shown project names."""
    if isinstance(exception, DisallowedHost):
        cause = "This server does not answer to that host name. Open the address that it printed when it started."
    else:
        cause = str(exception) if isinstance(exception, BadRequest) else "The request is malformed or too large."
    return HttpResponseBadRequest(render_to_string("400.html", {"cause": cause}))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": "Not Found"}, status=404)
    try:
        return defaults.page_not_found(request, exception)
    finally:
        # Django calls this on a shared thread, whose connection would stay open, and be dead after a restart.
        disconnect()


def server_error(request: HttpRequest) -> HttpResponse:
    """Answer 503 if the exception is an outage of the database or disk, and 500 otherwise."""
    if (error := sys.exception()) and is_outage(error):
        return unavailable(request.path, error)
    return defaults.server_error(request)
