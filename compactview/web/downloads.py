"""Responses that return a file instead of a page."""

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

# A document has an inline stylesheet, which the policy of ordinary pages forbids. It may load and run nothing else.
_DOCUMENT_POLICY = {
    "default-src": ["'none'"],
    "style-src": ["'unsafe-inline'"],
    "img-src": ["data:"],
    "frame-ancestors": ["'none'"],
}


def file(content: str | bytes, content_type: str, filename: str, *, saved: bool = True) -> HttpResponse:
    """Return a file, which the browser saves or, if `saved` is false, shows."""
    return HttpResponse(content, content_type=content_type, headers=_named(filename, saved=saved))


def api_request(request: NextRequest, filename: str) -> HttpResponse:
    """Return the body of a Messages API request as a file, with its beta flags in a header."""
    response = file(as_file(request), "application/json", filename)
    response["Anthropic-Beta"] = ",".join(request.betas)
    return response


def document(request: HttpRequest, template: str, context: Mapping[str, Any], filename: str) -> HttpResponse:
    """Render a self-contained HTML document, as a download if the query has `download`.

    The template gets `saved`, so that it can leave its buttons out of a download.
    """
    saved = "download" in request.GET
    text = render_to_string(template, {**context, "saved": saved}, request)
    response = file(text, "text/html; charset=utf-8", filename, saved=saved)
    # django-csp sets one response's policy only through this view decorator.
    csp(_DOCUMENT_POLICY)(lambda _: response)(request)
    return response


def streamed(request: HttpRequest, pieces: Iterator[str], content_type: str, filename: str) -> StreamingHttpResponse:
    # Under ASGI, Django would read a synchronous iterator to its end before sending anything.
    content = _awaited(pieces) if isinstance(request, ASGIRequest) else pieces
    return StreamingHttpResponse(content, content_type=content_type, headers=_named(filename, saved=True))


def _named(filename: str, *, saved: bool) -> dict[str, str | None]:
    return {"Content-Disposition": content_disposition_header(saved, filename)}


async def _awaited(pieces: Iterator[str]) -> AsyncIterator[str]:
    """Make an iterator asynchronous. It still runs on the request's own thread, which holds the database cursor."""
    following = sync_to_async(lambda: next(pieces, None))
    while (piece := await following()) is not None:
        yield piece
