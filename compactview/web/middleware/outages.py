"""Answers with 503 while the database is down or a disk is full."""

from typing import Any

from django.http import HttpResponse, JsonResponse
from django.template.loader import render_to_string

from compactview.capture.files import is_disk_full
from compactview.store.database.outages import log_outage
from compactview.web.middleware.body_limit import Application, Event, Receive, Send

RETRY_SECONDS = 5


def unavailable(path: str, error: BaseException) -> HttpResponse:
    log_outage(error)
    headers = {"Retry-After": str(RETRY_SECONDS)}
    if path.startswith("/api/"):
        cause = "The server's disk is full" if is_disk_full(error) else "The database failed; the server's log says why"
        detail = f"{cause}. Send the request again later: that is always safe."
        return JsonResponse({"detail": detail}, status=503, headers=headers)
    # Render without the request, because the context processors would query the database again.
    return HttpResponse(render_to_string("503.html", {"disk_full": is_disk_full(error)}), status=503, headers=headers)


def handle_full_disk(application: Application) -> Application:
    """Wrap the ASGI application to answer 503 if a request body does not fit on the disk.

    Django writes a large body to a temporary file before its own middleware and error views can respond.
    """

    async def handling(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        begun = False

        async def send_and_remember(event: Event) -> None:
            nonlocal begun
            begun = True
            await send(event)

        try:
            await application(scope, receive, send_and_remember)
        except OSError as error:
            if begun or not is_disk_full(error):
                raise
            response = unavailable(scope["path"], error)
            headers = [(name.encode(), value.encode()) for name, value in response.items()]
            await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
            await send({"type": "http.response.body", "body": response.content})

    return handling
