"""Reads the lines that only an export has: its markers and annotations. Its other lines are in their own formats."""

from collections.abc import Iterator

from compactview.history.records import Record
from compactview.history.values import BadRecord, Json, as_count, as_text, require_version
from compactview.sources.exports import annotations
from compactview.sources.files.json_values import Value
from compactview.sources.files.limits import BadFile
from compactview.sources.interface import Format, Parser
from compactview.sources.reading import Marker, Reading

VERSION = 1
MARKER = "compactview_export"
LABEL = "export"


class Exports(Format):
    description = "a compactview export"

    def parser(self, reading: Reading) -> Parser:
        return _Parser(reading)


class _Parser(Parser):
    def accepts(self, value: Value) -> bool:
        return MARKER in value.data or annotations.MARKER in value.data

    def read(self, value: Value) -> Iterator[Record]:
        reading, self.can_resume = self.reading, False
        if MARKER not in value.data:
            reading.recognise(LABEL)
            reading.annotations.append(annotations.parse(value.data, reading.project))
            return
        # What the parsers have held back belongs to the marker before this one.
        yield from reading.flush()
        reading.format = LABEL
        marker = _parse_marker(value.data)
        if marker.session or reading.marker.session:
            reading.session = marker.session
        reading.marker, reading.marked_line = marker, value.line + 1


def _parse_marker(value: Json) -> Marker:
    try:
        require_version(value[MARKER], VERSION, "export")
    except BadRecord as error:
        raise BadFile(str(error)) from None
    project, user, file, session = (as_text(value.get(name)) for name in ("project", "user", "file", "session"))
    return Marker(project, user, file, as_count(value.get("line")), session)
