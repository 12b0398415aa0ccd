"""Finds the new bytes of a file that has grown since it was last read."""

import os
from typing import IO, Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from compactview.history.text import clean
from compactview.history.values import digest

CHECKSUM_BYTES = 4096
_STEP = 64 * 1024
# PostgreSQL refuses JSON that holds a NUL or half of a surrogate pair.
_Text = Annotated[str, BeforeValidator(lambda value: clean(value) if isinstance(value, str) else value)]


class Position(BaseModel):
    """Where a reading of a file ended. The aliases are the keys in stored bookmarks and in the API."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    # It stays 0 for a file that cannot be read line by line.
    offset: int = 0
    # The number of the line that holds the offset.
    line: int = 1
    # Tells whether the bytes before the offset are still those that were read. The alias is its stored name.
    checksum: _Text = Field(default="", validation_alias="seal", serialization_alias="seal")
    # The rest is the state of the parsers, which `Reading` explains.
    format: _Text = ""
    session: _Text = ""
    session_projects: dict[_Text, _Text] = Field(default={}, validation_alias="homes", serialization_alias="homes")
    cursor: _Text = ""

    def recall_projects(self, session_projects: dict[str, str]) -> None:
        """Adds the projects of this file's sessions to those that an import already knows."""
        for session, project in self.session_projects.items():
            session_projects.setdefault(session, project)


def fingerprint(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"


def resume(file: IO[bytes], remembered: Position, *, has_grown: bool) -> Position:
    """Moves to the first new byte and returns that position. It is the file's start if the file was replaced or cut.

    A file that changed without growing was edited, perhaps in the part that the checksum does not cover.
    """
    is_intact = has_grown and checksum(file, remembered.offset) == remembered.checksum
    start = remembered if remembered.offset and is_intact else Position(cursor=remembered.cursor)
    file.seek(start.offset)
    return start


def checksum(file: IO[bytes], offset: int) -> str:
    """Returns a hash of the file's first bytes and of those just before the offset."""
    length = min(offset, CHECKSUM_BYTES)
    return digest(_read(file, 0, length), _read(file, offset - length, length)).hex()


def next_start(file: IO[bytes], end: int, next_line: int, *, torn: bool) -> tuple[int, int]:
    """Returns the offset and line at which to go on after reading up to `end`. A half-written line is read again."""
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
