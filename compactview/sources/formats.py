"""What archived records say, whichever format they are in."""

from collections.abc import Iterator, Sequence

from compactview.history.calls import Call
from compactview.history.records import Record
from compactview.history.values import Json
from compactview.sources.claude_code import chunks, replay
from compactview.sources.messages_api import exchange
from compactview.sources.purged import purges


def calls(records: Sequence[Record]) -> list[Call]:
    """The calls of one project's records. A call that was recorded twice appears twice."""
    whole = exchange.calls(record for record in records if stands_alone(record))
    found = [*whole, *replay.calls(record for record in records if record.format == chunks.FORMAT)]
    purged = [record for record in records if record.format == purges.FORMAT]
    return purges.applied(purged, found) if purged else found


def stands_alone(record: Record) -> bool:
    """Whether the record is one whole call. Any other means something only with those that it has `ties` to."""
    return record.format == exchange.FORMAT


def names_user(record: Record) -> bool:
    return bool(record.user or (stands_alone(record) and record.envelope["record"].get("user")))


def ties(record: Record) -> set[tuple[str, str]]:
    if record.format == purges.FORMAT:
        return purges.ties(record)
    return set() if stands_alone(record) else chunks.ties(record)


def restore(record: Record) -> Iterator[tuple[int | None, Json]]:
    """The JSON that the record was read from, with its line."""
    if record.format == purges.FORMAT:
        return purges.restore(record)
    return exchange.restore(record) if stands_alone(record) else chunks.restore(record)
