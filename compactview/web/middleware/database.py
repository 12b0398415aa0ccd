"""How requests use the database: a bounded number at a time, and each page from one moment."""

import threading
from collections.abc import Callable
from typing import Any

from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from compactview.store.database.snapshots import snapshot
from compactview.web.access.policy import Need, is_reading, need_of

# Of those that read, and again of those that write, so that senders who wait for a lock never keep pages waiting.
REQUESTS_AT_ONCE = 10

View = Callable[..., HttpResponse]


def limit_concurrent_requests(get_response: View) -> View:
    """Middleware. Every request has a thread and a connection of its own, and PostgreSQL allows only a hundred."""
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
    """Or a row that one query names could be gone by the next. It calls the view, so it must come last."""

    def process_view(
        self, request: HttpRequest, view: View, args: tuple[Any, ...], arguments: dict[str, Any]
    ) -> HttpResponse | None:
        # On an open route the viewer is not known yet, and finding out can write to the session.
        if not is_reading(request) or need_of(request) is Need.NOTHING:
            return None
        with snapshot():
            return view(request, *args, **arguments)
