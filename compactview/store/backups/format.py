"""The backup file: zstd around JSON Lines. A head, each table's name and rows, then the hash of all those lines."""

import base64
import hashlib
import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import zstandard

from compactview.history.values import Json

VERSION = 1
MARKER = "compactview_backup"
_OPENING = b'{"%b":' % MARKER.encode()
_DAMAGED = "it is damaged or cut short"


class BadBackup(Exception):
    """The message says why a backup cannot be made or restored."""


def write(file: IO[bytes], head: Json, values: Iterable[object]) -> None:
    hashed = hashlib.sha256()
    packer = zstandard.ZstdCompressor(level=3).compressobj()

    def add(value: object) -> None:
        hashed.update(line := _encode(value).encode() + b"\n")
        file.write(packer.compress(line))

    add({MARKER: VERSION} | head)
    for value in values:
        add(value)
    file.write(packer.compress(_checksum_line(hashed.hexdigest())) + packer.flush())


def read(file: IO[bytes]) -> Iterator[Any]:
    """Yields the head and then the values. Damage raises `BadBackup`, possibly only after the last value."""
    return map(json.loads, _lines(file))


def verified_head(file: IO[bytes]) -> Json:
    """Reads the whole file to verify its checksum, and returns its head."""
    lines = _lines(file)
    first = next(lines)
    for _ in lines:
        pass
    return dict(json.loads(first))


def could_be_backup(path: Path) -> bool:
    """Whether the file begins as a backup does. An empty file and a backup that was cut short both count."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        try:
            return _OPENING.startswith(zstandard.ZstdDecompressor().stream_reader(file).read(len(_OPENING)))
        except zstandard.ZstdError:
            return False


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    if file.read(len(zstandard.FRAME_HEADER)) != zstandard.FRAME_HEADER:
        raise BadBackup("it is not a compactview backup")
    file.seek(0)
    hashed = hashlib.sha256()
    try:
        text = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file, closefd=False))
        line = _first_line(text)
        for following in text:
            hashed.update(line)
            yield line
            line = following
    except zstandard.ZstdError:
        raise BadBackup(_DAMAGED) from None
    if line != _checksum_line(hashed.hexdigest()):
        raise BadBackup(_DAMAGED)


def _first_line(text: IO[bytes]) -> bytes:
    opening = text.read(len(_OPENING))
    if opening != _OPENING:
        raise BadBackup("it is not a compactview backup, or is damaged" if opening else _DAMAGED)
    rest = text.readline()
    if not rest.startswith(b"%d," % VERSION):
        raise BadBackup("it was written by a newer compactview. Upgrade to restore it")
    return opening + rest


def _checksum_line(hexdigest: str) -> bytes:
    return b'{"sha256":"%b"}\n' % hexdigest.encode()


def _as_text(value: object) -> str:
    """Writes a value that JSON lacks in the form that its model field's `to_python` reads."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


_encode = json.JSONEncoder(separators=(",", ":"), default=_as_text).encode
