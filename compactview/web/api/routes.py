"""The API's operations, and its answers to failure. Every error is `{"detail": ...}`."""

import logging

from django.core.exceptions import BadRequest
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import ValidationError

from compactview.web.api import exchanges, report

logger = logging.getLogger(__name__)

RETRY_SECONDS = 5

# The interactive documentation would load its scripts from another host.
api = NinjaAPI(title="compactview", version="1", urls_namespace="api", docs_url=None, openapi_url=None)
api.add_router("", exchanges.router)
api.add_router("", report.router)


@api.exception_handler(BadRequest)
def bad_filter(request: HttpRequest, error: BadRequest) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=400)


@api.exception_handler(ValidationError)
def bad_parameter(request: HttpRequest, error: ValidationError) -> HttpResponse:
    detail = " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors)
    return api.create_response(request, {"detail": detail}, status=400)


@api.exception_handler(DatabaseError)
def database_failed(request: HttpRequest, error: DatabaseError) -> HttpResponse:
    logger.error("The database failed: %s", error)
    detail = "The database failed; the server's log says why. Send the request again later: that is always safe."
    response = api.create_response(request, {"detail": detail}, status=503)
    response["Retry-After"] = RETRY_SECONDS
    return response
