"""Keeps what was deleted or purged out of the archive when a file is read again, or an agent sends it once more.

A tombstone is a hash that stands for a removed call, transcript line, session or message. The strings that go into
these hashes are part of the stored format and of exports, so they can never change.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from compactview.analysis.linking.duplicates import distinct
from compactview.analysis.linking.link_keys import key
from compactview.history.calls import Call
from compactview.history.messages import MISSING_TEXT, Message
from compactview.history.records import Record
from compactview.history.values import digest
from compactview.sources import formats
from compactview.sources.calls import read_calls
from compactview.sources.purged.placeholders import placeholder
from compactview.store import models
from compactview.store.archive.record_groups import KeyedRecord
from compactview.store.database import bulk

# Another logger's copy of a call may lack the request, or be the first to hold it. So a call's tombstones name its
# request and also `_NO_REQUEST`, or `_ANY_REQUEST` if the request is not known.
_NO_REQUEST = b""
_ANY_REQUEST = b"*"
_PURGED_COPY = Message({"role": "user", "content": MISSING_TEXT})


def add_deleted(project: models.Project, records: Sequence[Record]) -> None:
    """Adds the tombstones for the records of a deleted conversation."""
    calls = read_calls([record for record in records if formats.of(record).is_one_call])
    shared = {link_key for record in records for link_key in formats.of(record).link_keys(record)}
    keys = {key("deleted", call.name, request) for call in calls for request in (call.request_meaning, _NO_REQUEST)}
    keys |= {key("deleted", call.name, _ANY_REQUEST) for call in distinct(calls) if call.context is None}
    keys |= {key("deleted", name, _ANY_REQUEST) for _, name in shared}
    _insert(project, keys)


def add_purged(project: models.Project, keys: Iterable[int]) -> None:
    if listed := list(keys):
        _insert(project, listed)
        project.has_purges = True
        project.save(update_fields=["has_purges"])


def call_keys(call: Call) -> set[int]:
    """Returns the tombstones for a call whose text is purged."""
    requests = [_ANY_REQUEST] if call.reconstructed or call.context is None else [call.request_meaning, _NO_REQUEST]
    return {key("purged call", call.name.partition(" ")[0], request) for request in requests}


def line_keys(record: Record) -> list[int]:
    """Returns the tombstone for each transcript line in the record."""
    return [key("purged line", line) for line in formats.of(record).line_ids(record)]


def session_keys(record: Record) -> set[int]:
    """Returns the tombstone that says that something was purged from the record's session, if it has one.

    A client repeats prompts and results in fields that no message is read from. This tombstone keeps those out.
    """
    session = formats.of(record).session(record)
    return {key("purged in session", session)} if session else set()


def side_copy_keys(record: Record) -> dict[Message, int]:
    """Returns the tombstone for each side copy. It holds in one session only, since the text may be just "yes"."""
    format = formats.of(record)
    return {copy: key("purged copy", format.session(record), copy.meaning) for copy in format.side_copies(record)}


def message_key(part: Message) -> int:
    """Returns the tombstone for a message, however a client spells it.

    Messages that hold nothing but thinking all have the same meaning, so those are known by their exact bytes.
    """
    return key("purged message", part.key if part.meaning == digest(part.role) else part.meaning)


def has_any(project: models.Project, records: list[Record]) -> bool:
    """Whether any of the records was deleted or purged from the project."""
    keys = (each for record in records for each in (*_purged_keys(record), *_deleted_keys(KeyedRecord.of(record))))
    return project.tombstone_set.exists() and bool(_stored(project, set(keys)))


def without_deleted(project: models.Project, records: list[KeyedRecord]) -> list[KeyedRecord]:
    """Returns the records that are not part of a deleted conversation."""
    if not project.tombstone_set.exists():
        return records
    keys = [_deleted_keys(keyed) for keyed in records]
    found = _stored(project, set().union(*keys))
    return [keyed for keyed, own in zip(records, keys, strict=True) if not own & found]


def count_deleted(project: models.Project, records: list[Record]) -> int:
    return len(records) - len(without_deleted(project, list(map(KeyedRecord.of, records)))) if records else 0


def without_purged(project: models.Project, records: list[Record]) -> list[Record]:
    """Returns the records without purged calls and lines. It first stores the tombstones that they carry."""
    add_purged(project, [each for record in records for each in formats.of(record).tombstones(record)])
    if not project.has_purges:
        return records
    keys = [_purged_keys(record) for record in records]
    sessions = {each for record in records for each in session_keys(record)}
    messages = {message_key(part) for record in records for message in record.messages for part in message.parts}
    copies = {each for record in records for each in side_copy_keys(record).values()}
    purged = _stored(project, sessions.union(messages, copies, *keys))
    return [left for record, own in zip(records, keys, strict=True) for left in _unpurged_part(record, own, purged)]


def without_copies(record: Record, purged: set[int]) -> Record:
    """Returns the record with no copy of a purged message in its remainder, which exports would otherwise show."""
    if unsent := {copy for copy, each in side_copy_keys(record).items() if each in purged}:
        record = replace(record, messages=tuple(_PURGED_COPY if each in unsent else each for each in record.messages))
    messages = tuple(_with_placeholder(message, purged) for message in record.messages)
    if any(message.is_missing for message in messages) or session_keys(record) & purged:
        return replace(record, remainder=formats.of(record).remainder_without_text(replace(record, messages=messages)))
    return record


def with_placeholders(project: models.Project, messages: Iterable[Message]) -> Iterable[Message]:
    """Returns the messages, with a placeholder for each one that was purged."""
    if not project.has_purges:
        return messages
    listed = list(messages)
    purged = _stored(project, {message_key(part) for message in listed for part in message.parts})
    return [_with_placeholder(message, purged) for message in listed]


def _insert(project: models.Project, keys: Iterable[int]) -> None:
    tombstones = (models.Tombstone(project=project, key=each) for each in keys)
    models.Tombstone.objects.bulk_create(tombstones, batch_size=1000, ignore_conflicts=True)


def _stored(project: models.Project, keys: set[int]) -> set[int]:
    return bulk.present(project.tombstone_set.all(), "key", keys)


def _deleted_keys(keyed: KeyedRecord) -> set[int]:
    """Returns the tombstones of which any one says that the record was deleted."""
    if keyed.call is not None:
        return {key("deleted", keyed.call.name, request) for request in (keyed.call.request_meaning, _ANY_REQUEST)}
    return deleted_keys(formats.of(keyed.record).link_keys(keyed.record))


def deleted_keys(shared: set[tuple[str, str]]) -> set[int]:
    """Returns the tombstones of which any one says that a record with these link keys was deleted."""
    return {key("deleted", name, request) for _, name in shared for request in (_NO_REQUEST, _ANY_REQUEST)}


def _purged_keys(record: Record) -> list[int]:
    """Returns the tombstones to look up for a record: those of its call, or one for each of its lines."""
    format = formats.of(record)
    if not format.is_one_call:
        return line_keys(record)
    calls = format.calls_in(record)
    return [key("purged call", c.name, request) for c in calls for request in (c.request_meaning, _ANY_REQUEST)]


def _unpurged_part(record: Record, keys: list[int], purged: set[int]) -> Iterator[Record]:
    """Yields the record without its purged lines, or nothing if all of it was purged."""
    format = formats.of(record)
    if not format.session(record):
        if purged.isdisjoint(keys):
            yield without_copies(record, purged)
    elif not purged.issuperset(keys):
        yield without_copies(format.keep_lines(record, [each not in purged for each in keys]), purged)


def _with_placeholder(message: Message, purged: set[int]) -> Message:
    return placeholder(message, lambda part: message_key(part) in purged)
