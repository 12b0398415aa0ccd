"""Responses that are files."""

from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

from asgiref.sync import sync_to_async
from csp.decorators import csp
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header

from compactview.repair.resume import NextRequest
from compactview.reports.repair.resume import as_file

# A document carries its stylesheet, which the pages' policy forbids. In return it may load and run nothing at all.
_DOCUMENT_POLICY = {
    "default-src": ["'none'"],
    "style-src": ["'unsafe-inline'"],
    "img-src": ["data:"],
    "frame-ancestors": ["'none'"],
}


def file(content: str | bytes, content_type: str, filename: str, *, saved: bool = True) -> HttpResponse:
    """Unless it is `saved`, the browser shows it."""
    return HttpResponse(content, content_type=content_type, headers=_named(filename, saved=saved))


def api_request(request: NextRequest, filename: str) -> HttpResponse:
    response = file(as_file(request), "application/json", filename)
    response["Anthropic-Beta"] = ",".join(request.betas)
    return response


def document(request: HttpRequest, template: str, context: Mapping[str, Any], filename: str) -> HttpResponse:
    """Self-contained HTML, saved if the query has `download`. Templates leave their tools out of a `saved` one."""
    saved = "download" in request.GET
    text = render_to_string(template, {**context, "saved": saved}, request)
    response = file(text, "text/html; charset=utf-8", filename, saved=saved)
    # django-csp sets one response's policy only through this view decorator.
    csp(_DOCUMENT_POLICY)(lambda _: response)(request)
    return response


def streamed(request: HttpRequest, pieces: Iterator[str], content_type: str, filename: str) -> StreamingHttpResponse:
    # Django reads an iterator of the other kind than its server's to the end before it sends anything.
    content = _awaited(pieces) if isinstance(request, ASGIRequest) else pieces
    return StreamingHttpResponse(content, content_type=content_type, headers=_named(filename, saved=True))


def _named(filename: str, *, saved: bool) -> dict[str, str | None]:
    return {"Content-Disposition": content_disposition_header(saved, filename)}


async def _awaited(pieces: Iterator[str]) -> AsyncIterator[str]:
    """Each piece is made on the request's own thread, which holds the database cursor."""
    following = sync_to_async(lambda: next(pieces, None))
    while (piece := await following()) is not None:
        yield piece
