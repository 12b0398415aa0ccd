"""The answer while the database is down or its disk is full."""

import logging

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

logger = logging.getLogger(__name__)

RETRY_SECONDS = 5
OUTAGES = (InterfaceError, OperationalError)


def unavailable(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("The database failed: %s", error)
    headers = {"Retry-After": str(RETRY_SECONDS)}
    if request.path.startswith("/api/"):
        detail = "The database failed; the server's log says why. Send the request again later: that is always safe."
        return JsonResponse({"detail": detail}, status=503, headers=headers)
    # Without the request, since the page's frame would ask the database again.
    return HttpResponse(render_to_string("503.html"), status=503, headers=headers)


class OutageMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return unavailable(request, error) if isinstance(error, OUTAGES) else None
