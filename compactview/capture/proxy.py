"""An ASGI application that relays every request to one upstream and records the Messages calls."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx2

from compactview.capture.delivery.writer import Writer, encode
from compactview.capture.exchanges import build_record, public_url
from compactview.capture.warn_once import WarnOnce

Event = Mapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
Headers = list[tuple[bytes, bytes]]

MAX_RECORDED_BYTES = 64 * 1024 * 1024
# How long to wait for an answer is the client's decision.
_TIMEOUT = httpx2.Timeout(None, connect=10).as_dict()
_HOP_BY_HOP = {b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade"}


class Proxy:
    def __init__(self, upstream: str, writer: Writer) -> None:
        self._upstream = _upstream_url(upstream)
        self._writer = writer
        self._too_large, self._undecodable = WarnOnce(), WarnOnce()
        # Unlike a client, a transport adds no headers, keeps no cookies, and follows neither redirects nor HTTPS_PROXY.
        self._transport = httpx2.AsyncHTTPTransport(limits=httpx2.Limits(max_keepalive_connections=20))

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if not scope["raw_path"].startswith(b"/"):
            await _send_error(
                send, 400, "invalid_request_error", "use this address as the base URL, not as an HTTP proxy"
            )
            return
        is_call = scope["method"] == "POST" and scope["path"].rstrip("/").endswith("/v1/messages")
        exchange = _Exchange(httpx2.Headers(scope["headers"]), receive, recorded=is_call)
        try:
            async with asyncio.TaskGroup() as tasks:
                relay = tasks.create_task(self._relay(scope, exchange, send))
                watch = tasks.create_task(exchange.wait_for_disconnect())
                await asyncio.wait((relay, watch), return_when=asyncio.FIRST_COMPLETED)
                watch.cancel()
                if not exchange.answered:
                    relay.cancel()
        except asyncio.CancelledError:
            # The server is stopping. This task ends here either way, and uvicorn would log a traceback.
            return
        finally:
            if is_call and exchange.uploaded.is_set():
                self._record(exchange)

    async def _relay(self, scope: Event, exchange: _Exchange, send: Send) -> None:
        """Send the request upstream and stream the response back, keeping a copy of it."""
        try:
            response = await self._transport.handle_async_request(self._request(scope, exchange))
        except ConnectionAbortedError:
            return
        except httpx2.TransportError as error:
            exchange.failure = f"no answer from {self._upstream} ({type(error).__name__})"
            with suppress(ConnectionAbortedError):
                # Read the rest of the request, so that the failed call can still be recorded.
                async for _ in exchange.upload():
                    pass
            await _send_error(send, 502, "api_error", exchange.failure)
            return
        exchange.response = response
        async with aclosing(response):
            headers = _without_hop_by_hop(response.headers.raw)
            await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
            # An answer that breaks off is left unfinished, so the server closes the connection as the upstream did.
            with suppress(httpx2.TransportError):
                async for chunk in response.aiter_raw():
                    exchange.keep(exchange.response_body, chunk)
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
                exchange.answered = True
                await send({"type": "http.response.body"})

    def _request(self, scope: Event, exchange: _Exchange) -> httpx2.Request:
        """Build the upstream request from the client's, without compactview's own label headers."""
        headers = [(b"host", self._upstream.netloc)] + [
            (name, value)
            for name, value in _without_hop_by_hop(scope["headers"])
            if name not in (b"host", b"expect") and not name.startswith(b"compactview-")
        ]
        if "transfer-encoding" in exchange.headers:
            headers = [header for header in headers if header[0] != b"content-length"]
            headers.append((b"transfer-encoding", b"chunked"))
        query = b"?" + scope["query_string"] if scope["query_string"] else b""
        # The client's target is never parsed as a URL, so it cannot choose the host.
        target = self._upstream.raw_path.rstrip(b"/") + scope["raw_path"] + query
        extensions = {"target": target, "timeout": _TIMEOUT}
        return httpx2.Request(scope["method"], self._upstream, headers=headers, stream=exchange, extensions=extensions)

    def _record(self, exchange: _Exchange) -> None:
        if not exchange.recorded:
            self._too_large.warn("a call of over %d MiB was passed on but not recorded", MAX_RECORDED_BYTES >> 20)
            return
        ended_at = time.time()
        self._writer.defer(lambda: self._line(exchange, ended_at), exchange.size)

    def _line(self, exchange: _Exchange, ended_at: float) -> bytes:
        """Return the exchange as a line of the log. This runs on the writer's thread."""
        headers, response = exchange.headers, exchange.response
        encoding = {"content-encoding": headers.get("content-encoding", "")}
        record = build_record(
            request=httpx2.Response(200, headers=encoding, content=b"".join(exchange.request_body)).content,
            beta_header=headers.get("anthropic-beta"),
            started_at=exchange.started_at,
            ended_at=ended_at,
            status=response.status_code if response else None,
            response_headers=response.headers if response else None,
            response=b"".join(exchange.response_body),
            failure=None if response else exchange.failure,
            labels={name: headers.get(f"compactview-{name}") for name in ("conversation", "project", "user")},
        )
        if response and exchange.answered and "response" not in record and "content-encoding" in response.headers:
            self._undecodable.warn(
                "answers encoded as %r are not recorded; have the client send Accept-Encoding: gzip",
                response.headers["content-encoding"],
            )
        return encode(record)


@dataclass
class _Exchange(httpx2.AsyncByteStream):
    """The state of one request as it is relayed. Iterating over it streams the body that the client is sending."""

    headers: httpx2.Headers
    receive: Receive
    recorded: bool
    started_at: float = field(default_factory=time.time)
    request_body: list[bytes] = field(default_factory=list)
    response_body: list[bytes] = field(default_factory=list)
    size: int = 0
    uploaded: asyncio.Event = field(default_factory=asyncio.Event)
    response: httpx2.Response | None = None
    answered: bool = False
    failure: str = "the connection was closed before an answer came"

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self.upload()

    async def upload(self) -> AsyncIterator[bytes]:
        while not self.uploaded.is_set():
            event = await self.receive()
            if event["type"] == "http.disconnect":
                raise ConnectionAbortedError
            chunk = event.get("body", b"")
            self.keep(self.request_body, chunk)
            if not event.get("more_body"):
                self.uploaded.set()
            if chunk:
                yield chunk

    async def wait_for_disconnect(self) -> None:
        await self.uploaded.wait()
        await self.receive()

    def keep(self, body: list[bytes], chunk: bytes) -> None:
        """Add a chunk to the copy of a body, unless the exchange has grown too large to record."""
        self.size += len(chunk)
        self.recorded &= self.size <= MAX_RECORDED_BYTES
        if self.recorded:
            body.append(chunk)


def _upstream_url(text: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(text)
        is_plain = not (url.userinfo or url.fragment or b"?" in url.raw_path)
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) <= 65535 and is_plain:
            return url
    raise ValueError(f"the upstream {public_url(text)!r} must be an http:// or https:// URL without a user or a query")


def _without_hop_by_hop(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    """Remove the headers that describe a single connection, as RFC 9110 asks of a proxy."""
    headers = list(headers)
    named = b",".join(value for name, value in headers if name.lower() == b"connection")
    dropped = _HOP_BY_HOP | {name.strip() for name in named.lower().split(b",")} - {b"content-length"}
    return [(name, value) for name, value in headers if name.lower() not in dropped]


async def _send_error(send: Send, status: int, kind: str, message: str) -> None:
    body = json.dumps({"type": "error", "error": {"type": kind, "message": f"compactview proxy: {message}"}}).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
