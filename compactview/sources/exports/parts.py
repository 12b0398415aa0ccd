"""How a file travels to a server: in parts, each a `Part` on one line followed by export lines.

The server keeps the bookmarks. A sender holds no state, so it cannot be wrong about what a server has.
"""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from compactview.history.records import Problem, Record
from compactview.sources.exports import export
from compactview.sources.files.following import Position
from compactview.sources.files.limits import MAX_PROBLEMS_PER_FILE, MIB

# A part ends with the record that passes either bound.
PART_BYTES = 8 * MIB
PART_RECORDS = 1000
MAX_KEYS = 500

Key = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Count = Annotated[int, Field(ge=0, lt=10**9)]
Offset = Annotated[int, Field(ge=0, lt=2**63)]


class Bookmark(BaseModel):
    """Where the last complete reading of a file ended. Without a fingerprint, the file has to be read again."""

    fingerprint: str = Field(default="", max_length=60)
    size: Offset = 0
    position: Position = Position()
    unit: Literal["call", "line"] = "call"
    count: Count = 0
    deleted: Count = 0


class Part(BaseModel):
    """The state of a reading, up to and including this part's lines."""

    # The sender's name for the file, which is the same at each reading.
    key: Key
    name: str = Field(max_length=5000)
    machine: str = Field(default="", max_length=300)
    size: Offset | None = None
    # The offset at which this reading began, and how far it had come before this part and has come with it.
    start: Offset = 0
    after: Offset = 0
    bytes_read: Offset = 0
    format: str = Field(default="", max_length=40)
    # The session of the part's first lines, which may not name it themselves.
    session: str = ""
    passed_over: Count = 0
    problems: list[Problem] = Field(default=[], max_length=2 * MAX_PROBLEMS_PER_FILE)
    # What the server has said of the parts before, so that a part which is repeated counts once.
    unit: Literal["call", "line"] = "call"
    added: Count = 0
    duplicates: Count = 0
    deleted: Count = 0
    # Only the last part has a position.
    position: Position | None = None
    fingerprint: str = Field(default="", max_length=60)


class Bookmarks(BaseModel):
    """The server's bookmarks, and the project and user that the token files everything under."""

    project: str
    user: str
    files: dict[str, Bookmark]


class Taken(BaseModel):
    added: int
    duplicates: int
    deleted: int = 0
    problems: list[str]


def batches(records: Iterable[Record]) -> Iterator[tuple[Record | None, bytes, bool]]:
    """Yields each part's first record, its lines, and whether it is the last part, which may be empty."""
    first, lines, size, count = None, [], 0, 0
    for record in records:
        first, count = first or record, count + 1
        for line in export.lines([record]):
            lines.append(line)
            size += len(line)
        if size >= PART_BYTES or count >= PART_RECORDS:
            yield first, b"".join(lines), False
            first, lines, size, count = None, [], 0, 0
    yield first, b"".join(lines), True
