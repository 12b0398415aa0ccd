"""Joins the API's routers, and turns errors into responses of the form `{"detail": ...}`."""

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import ValidationError

from compactview.web.api import compactions, conversations, findings, messages, report
from compactview.web.api.ingest import exchanges, files

# The interactive documentation would load its scripts from another host.
api = NinjaAPI(title="compactview", version="1", urls_namespace="api", docs_url=None)
for module in (exchanges, files, report, conversations, compactions, findings, messages):
    api.add_router("", module.router)


@api.exception_handler(BadRequest)
def bad_filter(request: HttpRequest, error: BadRequest) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=400)


@api.exception_handler(ValidationError)
def bad_parameter(request: HttpRequest, error: ValidationError) -> HttpResponse:
    detail = " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors)
    return api.create_response(request, {"detail": detail}, status=400)
