"""Reads a request body as a stream, decompressing it and enforcing the size limits."""

import gzip
import io
import zlib
from collections.abc import Callable
from typing import IO, Any

from django.http import HttpRequest
from ninja.errors import HttpError

from compactview.sources.files.limits import MAX_RECORD, MIB

MAX_BODY = 256 * MIB
# Even an empty line takes time to read, and a few kilobytes of gzip can hold millions of them.
MAX_LINES = 500_000
TOO_LARGE = f"A request may hold at most {MAX_BODY // MIB} MiB, packed or unpacked. Send smaller batches."
_PIECE = 64 * 1024


class _Limited(io.RawIOBase):
    """A stream that raises an HTTP error when its data is damaged or longer than `MAX_BODY`."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self._total = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._read(min(len(buffer), _PIECE))
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise HttpError(400, "The body is not gzip data, or is damaged or cut short.") from None
        self._check(data)
        buffer[: len(data)] = data
        return len(data)

    def _check(self, data: bytes) -> None:
        self._total += len(data)
        if self._total > MAX_BODY:
            raise HttpError(413, TOO_LARGE)


class _LimitedLines(_Limited):
    """A stream that also limits the number of lines and the length of each."""

    _lines = _line_length = 0

    def _check(self, data: bytes) -> None:
        super()._check(data)
        self._lines += data.count(b"\n")
        if self._lines > MAX_LINES:
            raise HttpError(413, f"A request may hold at most {MAX_LINES:,} lines. Send smaller batches.")
        first, last = data.find(b"\n"), data.rfind(b"\n")
        if self._line_length + (len(data) if first < 0 else first) > MAX_RECORD:
            raise HttpError(413, f"A line may hold at most {MAX_RECORD // MIB} MiB.")
        self._line_length = self._line_length + len(data) if last < 0 else len(data) - last - 1


def body_of(request: HttpRequest) -> IO[bytes]:
    """Return the decompressed body. Reading from it raises `HttpError` if it is damaged or exceeds a limit."""
    encoding = request.headers.get("Content-Encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip"):
        raise HttpError(415, "The only Content-Encoding accepted is gzip.")
    if declares_too_much(request.headers.get("Content-Length", "")):
        raise HttpError(413, TOO_LARGE)
    body = io.BufferedReader(_Limited(request.read))
    # Decompress undeclared gzip here too. Otherwise the file reader would do it, and bypass these limits.
    packed = encoding == "gzip" or body.peek(2).startswith(b"\x1f\x8b")
    return io.BufferedReader(_LimitedLines(gzip.GzipFile(fileobj=body).read if packed else body.read))


def declares_too_much(content_length: str) -> bool:
    return content_length.isdecimal() and int(content_length) > MAX_BODY
