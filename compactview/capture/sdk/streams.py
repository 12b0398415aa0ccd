"""Wraps a streamed response body to keep a copy of what the application reads from it."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx2

MAX_COPIED_BYTES = 64 * 1024 * 1024


class CopyingStream:
    """Appends each chunk to `copy`, and calls `finish` when the stream is closed or garbage collected."""

    def __init__(self, response: httpx2.Response, copy: bytearray, finish: Callable[[], None]) -> None:
        # A reference to the response would form a cycle, and keep an abandoned stream's connection open.
        self._body: Any = response.stream
        self._copy, self._finish = copy, finish
        # When the SDK retries, it closes the error response unread. We read it then, to record what went wrong.
        self._unread_error = response.is_error

    def __getattr__(self, name: str) -> Any:
        """Pass other attributes through, since httpx2 and the SDK keep the elapsed time and the trace on the body."""
        return getattr(object.__getattribute__(self, "_body"), name)

    def __del__(self) -> None:
        self._finish()

    def _keep(self, chunk: bytes) -> bytes:
        if len(self._copy) < MAX_COPIED_BYTES:
            self._copy += chunk
        return chunk


class SyncCopyingStream(CopyingStream, httpx2.SyncByteStream):
    def __iter__(self) -> Iterator[bytes]:
        self._unread_error = False
        for chunk in self._body:
            yield self._keep(chunk)

    def close(self) -> None:
        try:
            if self._unread_error:
                with suppress(Exception):
                    for _ in self:
                        pass
        finally:
            self._finish()
            self._body.close()


class AsyncCopyingStream(CopyingStream, httpx2.AsyncByteStream):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        self._unread_error = False
        async for chunk in self._body:
            yield self._keep(chunk)

    async def aclose(self) -> None:
        try:
            if self._unread_error:
                with suppress(Exception):
                    async for _ in self:
                        pass
        finally:
            self._finish()
            await self._body.aclose()
