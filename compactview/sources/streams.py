"""Bytes to text, through gzip where needed."""

import gzip
import io
import json
from typing import IO, Any

from compactview.sources.limits import MAX_EXPANSION, MAX_RECORD, MIB, BadFile

HEAD_BYTES = 64 * 1024


class Counted(io.RawIOBase):
    """Reads from a stream and knows how far it got."""

    def __init__(self, source: IO[bytes] | io.BufferedIOBase, compressed: "Counted | None" = None) -> None:
        self.count = 0
        self._source = source
        self._compressed = compressed

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # `read1` hands over what a damaged gzip file holds before the damage raises.
        gunzipping = self.count and isinstance(self._source, gzip.GzipFile)
        data = self._source.read1(len(buffer)) if gunzipping else self._source.read(min(len(buffer), HEAD_BYTES))  # type: ignore[union-attr]
        buffer[: len(data)] = data
        self.count += len(data)
        if self._compressed and self.count > max(MAX_RECORD + MIB, MAX_EXPANSION * self._compressed.count):
            raise BadFile(f"it expands to more than {MAX_EXPANSION} times its size; unpack it first")
        return len(data)


def open_text(source: Counted) -> tuple[io.TextIOWrapper, str]:
    """The text, and its first few kilobytes to tell the format by."""
    data = io.BufferedReader(source, HEAD_BYTES)
    if data.peek(2).startswith(b"\x1f\x8b"):
        data = io.BufferedReader(Counted(gzip.GzipFile(fileobj=data), source), HEAD_BYTES)
    head = data.peek(HEAD_BYTES)
    encoding = json.detect_encoding(head)
    text = io.TextIOWrapper(data, encoding, errors="surrogateescape")
    return text, head.decode(encoding, "ignore")
