"""Which bytes of a file are new, given the position at which it was last left."""

import os
from dataclasses import dataclass, field
from typing import IO

from compactview.history.text import clean
from compactview.history.values import digest

SEAL_BYTES = 4096
_STEP = 64 * 1024


@dataclass(frozen=True)
class Position:
    """Holds only JSON values. The offset of a file that cannot be read line by line stays 0."""

    offset: int = 0
    # The number of the line that holds the offset.
    line: int = 1
    # Tells whether the bytes before the offset are still those that were read.
    seal: str = ""
    format: str = ""
    # The transcript's current session, and the project of each of its sessions.
    session: str = ""
    homes: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # PostgreSQL refuses JSON that holds a NUL or half of a surrogate pair.
        for name in ("seal", "format", "session"):
            object.__setattr__(self, name, clean(getattr(self, name)))
        object.__setattr__(self, "homes", {clean(session): clean(home) for session, home in self.homes.items()})


def fingerprint(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"


def resume(file: IO[bytes], remembered: Position) -> Position:
    """Moves to the first new byte, which is the very first if the file was replaced or cut."""
    start = remembered if remembered.offset and seal(file, remembered.offset) == remembered.seal else Position()
    file.seek(start.offset)
    return start


def seal(file: IO[bytes], offset: int) -> str:
    length = min(offset, SEAL_BYTES)
    return digest(_read(file, 0, length), _read(file, offset - length, length)).hex()


def settled(file: IO[bytes], end: int, next_line: int, *, torn: bool) -> tuple[int, int]:
    """The offset and line to go on from, after reading up to `end`. A torn last line is left to be read again."""
    last = _read(file, end - 1, 1)
    if last == b"\n":
        return end, next_line
    if torn:
        return _line_start(file, end), next_line - 1
    # A CR may be the first half of a line's end.
    return end - (last == b"\r"), next_line - 1


def _line_start(file: IO[bytes], end: int) -> int:
    while end:
        start = max(0, end - _STEP)
        data = _read(file, start, end - start)
        if (at := max(data.rfind(b"\n"), data.rfind(b"\r"))) >= 0:
            return start + at + 1
        end = start
    return 0


def _read(file: IO[bytes], offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length)
