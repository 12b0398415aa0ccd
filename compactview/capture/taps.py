"""Response bodies that keep a copy of what the application reads from them."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx2

MAX_COPIED_BYTES = 64 * 1024 * 1024


class Tap:
    def __init__(self, response: httpx2.Response, copy: bytearray, finish: Callable[[], None]) -> None:
        # The response itself is not kept: a cycle would leave a dropped stream's connection open.
        self._body: Any = response.stream
        self._copy, self._finish = copy, finish
        # The SDK closes a failure unread when it retries, and the body says what went wrong.
        self._unread_error = response.is_error

    def __getattr__(self, name: str) -> Any:
        """httpx2 and the SDK keep the elapsed time and the trace on the body."""
        return getattr(object.__getattribute__(self, "_body"), name)

    def __del__(self) -> None:
        self._finish()

    def _keep(self, chunk: bytes) -> bytes:
        if len(self._copy) < MAX_COPIED_BYTES:
            self._copy += chunk
        return chunk


class SyncTap(Tap, httpx2.SyncByteStream):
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


class AsyncTap(Tap, httpx2.AsyncByteStream):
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
