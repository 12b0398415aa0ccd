"""The export format: the records as they came in, with a marker line wherever their project or place changes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compactview.history.records import Record
from compactview.history.values import BadRecord, Json, as_count, as_text, encode
from compactview.sources import formats
from compactview.sources.exports import versions
from compactview.sources.files.limits import BadFile

VERSION = 1
MARKER = "compactview_export"


class Marker(NamedTuple):
    """Where the next line first came from. Lines after it count on from there."""

    project: str
    user: str
    file: str
    line: int | None

    @classmethod
    def parse(cls, value: Json) -> "Marker":
        try:
            versions.require(value[MARKER], VERSION, "export")
        except BadRecord as error:
            raise BadFile(str(error)) from None
        project, user, file = (as_text(value.get(name)) for name in ("project", "user", "file"))
        return cls(project, user, file, as_count(value.get("line")))


def lines(records: Iterable[Record]) -> Iterator[bytes]:
    expected = None
    for record in records:
        for line, value in formats.restore(record):
            marker = Marker(record.project, record.user, record.origin.file, line)
            if marker != expected:
                yield encode({MARKER: VERSION} | marker._asdict()) + b"\n"
            yield encode(value) + b"\n"
            expected = marker._replace(line=line and line + 1)
