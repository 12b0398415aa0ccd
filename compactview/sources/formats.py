"""What archived records say, whichever format they are in."""

from collections.abc import Iterator, Sequence

from compactview.history.calls import Call
from compactview.history.records import Record
from compactview.history.values import Json
from compactview.sources import exchange


def calls(records: Sequence[Record]) -> list[Call]:
    """The calls of one project's records. A call that was recorded twice appears twice."""
    return exchange.calls(records)


def restore(record: Record) -> Iterator[tuple[int | None, Json]]:
    """The JSON that the record was read from, with its line."""
    return exchange.restore(record)
