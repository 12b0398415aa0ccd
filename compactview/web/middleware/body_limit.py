"""ASGI middleware that refuses an oversized API request while it is still arriving.

A view cannot do this, because Django writes the whole body to a temporary file before it calls any view.
"""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from compactview.web.api.ingest import bodies

Event = Mapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
Application = Callable[..., Awaitable[None]]


def limit_api_bodies(application: Application) -> Application:
    async def limited(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/api/"):
            return await application(scope, receive, send)
        if bodies.declares_too_much(dict(scope["headers"]).get(b"content-length", b"").decode("latin-1")):
            return await _refuse(send)
        received = 0

        async def receive_within_limit() -> Event:
            nonlocal received
            event = await receive()
            received += len(event.get("body", b""))
            if received <= bodies.MAX_BODY:
                return event
            await _refuse(send)
            return {"type": "http.disconnect"}

        return await application(scope, receive_within_limit, send)

    return limited


async def _refuse(send: Send) -> None:
    await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": json.dumps({"detail": bodies.TOO_LARGE}).encode()})
