"""Bytes to text, through gzip where needed."""

import gzip
import io
import json
import sys
import zlib
from typing import IO, Any

from compactview.sources.files.limits import MAX_EXPANSION, MAX_RECORD, MIB, BadFile

HEAD_BYTES = 64 * 1024


class CountingStream(io.RawIOBase):
    """Reads from a stream and knows how far it got."""

    def __init__(self, source: IO[bytes], limit: int | None = None) -> None:
        self.count = 0
        # False if offsets in the text are not those in the stream: for gzip, UTF-16 and UTF-32.
        self.plain = True
        self._limit = sys.maxsize if limit is None else limit
        # True if it is gzip data that could not be unpacked to its end.
        self.damaged = False
        self._source = source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read(min(len(buffer), HEAD_BYTES, self._limit - self.count))
        buffer[: len(data)] = data
        self.count += len(data)
        return len(data)


class _Unpacked(io.RawIOBase):
    """Ends where the gzip data is damaged, so that all before the damage is still read."""

    def __init__(self, data: IO[bytes], source: CountingStream) -> None:
        self._file = gzip.GzipFile(fileobj=data)
        self._source = source
        self._count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        try:
            while not self._source.damaged and (piece := self._file.read1(len(buffer) - len(data))):
                data += piece
        except (gzip.BadGzipFile, zlib.error, EOFError):
            self._source.damaged = True
        buffer[: len(data)] = data
        self._count += len(data)
        if self._count > max(MAX_RECORD + MIB, MAX_EXPANSION * self._source.count):
            raise BadFile(f"it expands to more than {MAX_EXPANSION} times its size; unpack it first")
        return len(data)


def open_text(source: CountingStream, *, resumed: bool = False) -> tuple[io.TextIOWrapper, str]:
    """Returns the text, and its first kilobytes to tell the format by. A resumed file is UTF-8, and has no head."""
    data: io.BufferedReader[Any] = io.BufferedReader(source, HEAD_BYTES)
    packed = not resumed and data.peek(2).startswith(b"\x1f\x8b")
    if packed:
        data = io.BufferedReader(_Unpacked(data, source), HEAD_BYTES)
    head = b"" if resumed else data.peek(HEAD_BYTES)
    encoding = json.detect_encoding(head)
    source.plain = not packed and encoding.startswith("utf-8")
    return io.TextIOWrapper(data, encoding, errors="surrogateescape"), head.decode(encoding, "ignore")
