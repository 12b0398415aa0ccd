"""Writes an export: the records as they came in, with a marker line wherever their project, user or file changes."""

from collections.abc import Iterable, Iterator

from compactview.history.records import Record
from compactview.history.values import encode
from compactview.sources import formats
from compactview.sources.exports.format import MARKER, VERSION
from compactview.sources.reading import Marker


def lines(records: Iterable[Record]) -> Iterator[bytes]:
    expected = None
    for record in records:
        format = formats.of(record)
        for line, value in format.restore(record):
            marker = Marker(record.project, record.user, record.origin.file, line, format.exported_session(record))
            if marker != expected:
                fields = {name: field for name, field in marker._asdict().items() if field or name != "session"}
                yield encode({MARKER: VERSION} | fields) + b"\n"
            yield encode(value) + b"\n"
            expected = marker._replace(line=line and line + 1)
