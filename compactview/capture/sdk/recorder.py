"""The recording middleware for the `anthropic` SDK.

The calling thread only keeps the bytes that the SDK has already produced. Parsing, redaction and writing happen later,
on the writer's thread.
"""

import atexit
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self

import anthropic
import httpx2
from anthropic import APIRequest, APIResponse, AsyncAPIResponse, AsyncCallNext, CallNext

from compactview.capture.delivery.writer import Writer, encode, open_writer
from compactview.capture.exchanges import Json, build_record, public_url
from compactview.capture.labelling import current_labels, label_set
from compactview.capture.sdk.redaction import Hook, Redaction, inside_hook
from compactview.capture.sdk.streams import AsyncCopyingStream, CopyingStream, SyncCopyingStream

_MESSAGES = "/v1/messages"


class Recorder(anthropic.Middleware):
    """Records each Messages call to a file or a compactview server: `Anthropic(middleware=[Recorder("calls.jsonl")])`.

    `redact` gets each record before it is written, and returns the record to write, or None to skip the call.
    """

    def __init__(
        self,
        target: str | os.PathLike[str],
        token: str | None = None,
        *,
        conversation: object = None,
        project: object = None,
        user: object = None,
        tags: Mapping[str, object] | None = None,
        redact: Hook | None = None,
    ) -> None:
        self._labels = label_set(conversation, project, user, tags)
        self._redaction = None if redact is None else Redaction(redact)
        self._writer = open_writer(target, token)

    def handle(self, request: APIRequest, call_next: CallNext) -> APIResponse[Any]:
        if not _is_recorded(request):
            return call_next(request)
        attempt = _Attempt(request, current_labels(self._labels), self._writer, self._redaction)
        try:
            response = call_next(request)
        except BaseException as error:
            attempt.failed(request, error)
            raise
        attempt.answered(request, response, SyncCopyingStream)
        return response

    async def handle_async(self, request: APIRequest, call_next: AsyncCallNext) -> AsyncAPIResponse[Any]:
        if not _is_recorded(request):
            return await call_next(request)
        attempt = _Attempt(request, current_labels(self._labels), self._writer, self._redaction)
        try:
            response = await call_next(request)
        except BaseException as error:
            attempt.failed(request, error)
            raise
        attempt.answered(request, response, AsyncCopyingStream)
        return response

    def close(self) -> None:
        """Write all pending calls, including what has been read of any open stream. The recorder can still be used."""
        for attempt in list(_unfinished):
            if attempt.writer is self._writer:
                attempt.finish()
        self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _is_recorded(request: APIRequest) -> bool:
    return request.method.lower() == "post" and request.url.partition("?")[0] == _MESSAGES and not inside_hook.get()


class _Attempt:
    """Collects one HTTP request and its response. Its public methods never raise."""

    def __init__(self, request: APIRequest, labels: Json, writer: Writer, redaction: Redaction | None) -> None:
        self.writer, self._redaction, self._labels = writer, redaction, labels
        self._started_at, self._started = time.time(), time.monotonic()
        body = request.json if isinstance(request.json, dict) else {}
        # Bedrock and Vertex move these from the body to the URL.
        self._routing = {name: body[name] for name in ("model", "stream") if name in body}
        self._sent, self._url, self._betas = b"", "", ""
        self._received = bytearray()
        self._outcome: Json = {}

    def answered(self, request: APIRequest, response: object, stream_class: type[CopyingStream]) -> None:
        """Record a complete response now, or wrap a streamed one so that it is recorded when it is closed."""
        if not isinstance(response, APIResponse | AsyncAPIResponse):
            return  # An inner middleware answered from its cache.
        with self._reporting_errors():
            http = response.http_response
            self._keep_request(request, http.request)
            headers = dict(http.headers)
            self._outcome = {"status": http.status_code, "response_headers": headers}
            _unfinished[self] = True
            if not http.is_closed:
                http.stream = stream_class(http, self._received, self.finish)  # type: ignore[assignment]
                return
            # What has been read is already decoded.
            headers.pop("content-encoding", None)
            with suppress(httpx2.ResponseNotRead):
                self._received += http.content
            self.finish()

    def failed(self, request: APIRequest, error: BaseException) -> None:
        """Record a call that got no response, because the connection failed or the program cancelled it."""
        with self._reporting_errors():
            if isinstance(error, anthropic.APIConnectionError):
                self._keep_request(request, error.request)
                self._outcome = {"failure": error.message}
            elif not isinstance(error, Exception):
                self._keep_request(request, None)
                self._outcome = {"failure": f"The client gave up on the call ({type(error).__name__})."}
            else:
                return  # The SDK refused the call before it sent anything.
            _unfinished[self] = True
            self.finish()

    def finish(self) -> None:
        """Hand the attempt to the writer."""
        # This is called on close, on garbage collection and at exit. Only the first call records anything.
        if _unfinished.pop(self, False):
            with self._reporting_errors():
                ended_at = self._started_at + time.monotonic() - self._started
                self._outcome |= {"ended_at": ended_at, "response": bytes(self._received)}
                self.writer.defer(self._line, len(self._sent) + 2 * len(self._received))

    def _keep_request(self, request: APIRequest, sent: httpx2.Request | None) -> None:
        """Keep the body, URL and beta flags that were sent, or else those that were about to be."""
        headers = request.headers if sent is None else sent.headers
        flags = (value for name, value in headers.items() if name.lower() == "anthropic-beta")
        self._betas = ",".join(flag for flag in flags if isinstance(flag, str))
        if sent is not None:
            self._url = str(sent.url)
            # A redirected request no longer has its content.
            with suppress(httpx2.RequestNotRead):
                self._sent = sent.content
        self._sent = self._sent or json.dumps(request.json).encode()

    def _line(self) -> bytes | None:
        """Return the attempt as a line of the log, or None if the redact hook skips it."""
        record = build_record(
            request=self._sent,
            beta_header=self._betas,
            started_at=self._started_at,
            labels=self._labels,
            **self._outcome,
        )
        if (body := record.get("request")) is not None and "model" not in body:
            record["request"] = self._routing | body
            record["betas"] = list(dict.fromkeys([*record["betas"], *body.get("anthropic_beta", [])]))
            # This call went to Bedrock or Vertex, where the region in the URL decides the price.
            record["url"] = public_url(self._url)
        return self._redaction.line(record) if self._redaction else encode(record)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.writer.report(error)


# The attempts that are not recorded yet. It is a dict because `pop` checks and removes a key in one atomic step.
_unfinished: dict[_Attempt, bool] = {}


@atexit.register
def _finish_open_streams() -> None:
    for attempt in list(_unfinished):
        attempt.finish()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unfinished.clear)
