"""Middleware that limits how many requests use the database at once, and gives each page a consistent snapshot."""

import threading
from collections.abc import Callable
from typing import Any

from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from compactview.store.database.snapshots import snapshot
from compactview.web.access.policy import Need, is_reading, need_of

# Reading and writing requests each have this many slots, so that writers waiting for a lock never delay pages.
REQUESTS_AT_ONCE = 10

View = Callable[..., HttpResponse]


def limit_concurrent_requests(get_response: View) -> View:
    """Make requests wait for a free slot. Each opens its own connection, and PostgreSQL allows 100 by default."""
    readers, writers = (threading.Semaphore(REQUESTS_AT_ONCE) for _ in range(2))

    def middleware(request: HttpRequest) -> HttpResponse:
        with readers if is_reading(request) else writers:
            try:
                return get_response(request)
            finally:
                disconnect()

    return middleware


def disconnect() -> None:
    if not connection.in_atomic_block:
        connection.close()


class SnapshotMiddleware(MiddlewareMixin):
    """Runs a reading view in one snapshot, so that a row which one query returns is still there for the next.

    It calls the view itself, so it must be the last middleware.
    """

    def process_view(
        self, request: HttpRequest, view: View, args: tuple[Any, ...], arguments: dict[str, Any]
    ) -> HttpResponse | None:
        # On a public route the viewer has not been looked up yet, and doing so can write to the session.
        if not is_reading(request) or need_of(request) is Need.NOTHING:
            return None
        with snapshot():
            return view(request, *args, **arguments)
