"""Self-contained HTML files, which extend `documents/base.html`."""

from collections.abc import Mapping
from typing import Any

from csp.decorators import csp
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header

# A document carries its stylesheet, which the pages' policy forbids. In return it may load and run nothing at all.
_POLICY = {
    "default-src": ["'none'"],
    "style-src": ["'unsafe-inline'"],
    "img-src": ["data:"],
    "frame-ancestors": ["'none'"],
}


def document(request: HttpRequest, template: str, context: Mapping[str, Any], filename: str) -> HttpResponse:
    """Shown in the browser, or saved if the query has `download`. Templates leave their tools out of a `saved` one."""
    saved = "download" in request.GET
    text = render_to_string(template, {**context, "saved": saved}, request)
    response = HttpResponse(text, headers={"Content-Disposition": content_disposition_header(saved, filename)})
    # django-csp sets one response's policy only through this view decorator.
    csp(_POLICY)(lambda _: response)(request)
    return response
