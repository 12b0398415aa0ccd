"""What keeps purged text out of the archive when a file is read again, or a running agent sends it once more."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from compactview.analysis.linking.link_keys import key
from compactview.history.calls import Call
from compactview.history.messages import Message
from compactview.history.placeholders import placeholder
from compactview.history.records import Record
from compactview.history.values import digest
from compactview.sources import formats
from compactview.store import models
from compactview.store.database import bulk

_ANY_REQUEST = b"*"


def call_keys(call: Call) -> set[int]:
    """Also for another logger's copy, which may lack the request or be the first to hold it."""
    requests = [_ANY_REQUEST] if call.reconstructed or call.context is None else [call.request_meaning, b""]
    return {key("purged call", call.name.partition(" ")[0], request) for request in requests}


def line_keys(record: Record) -> list[int]:
    return [key("purged line", line) for line in formats.of(record).line_ids(record)]


def session_keys(record: Record) -> set[int]:
    """A client repeats prompts and results in lines and fields that no message is read from."""
    session = formats.of(record).session(record)
    return {key("purged in session", session)} if session else set()


def message_key(part: Message) -> int:
    """Shared by every spelling. Nothing but thinking has no meaning to tell it from other messages by."""
    return key("purged message", part.key if part.meaning == digest(part.role) else part.meaning)


def bury(project: models.Project, keys: Iterable[int]) -> None:
    if rows := [{"project_id": project.pk, "key": each} for each in keys]:
        bulk.insert(models.Tombstone, rows, key=("project_id", "key"))
        project.has_purges = True
        project.save(update_fields=["has_purges"])


def admitted(project: models.Project, records: list[Record]) -> list[Record]:
    """The records without what was purged. A purge among them holds from now on."""
    bury(project, [each for record in records for each in formats.of(record).tombstones(record)])
    if not project.has_purges:
        return records
    keys = [_keys(record) for record in records]
    sessions = {each for record in records for each in session_keys(record)}
    messages = {message_key(part) for record in records for message in record.messages for part in message.parts}
    buried = bulk.present(project.tombstone_set.all(), "key", sessions.union(messages, *keys))
    return [left for record, own in zip(records, keys, strict=True) for left in _left_of(record, own, buried)]


def _keys(record: Record) -> list[int]:
    format = formats.of(record)
    if not format.is_one_call:
        return line_keys(record)
    calls = format.calls_in(record)
    return [key("purged call", c.name, request) for c in calls for request in (c.request_meaning, _ANY_REQUEST)]


def _left_of(record: Record, keys: list[int], buried: set[int]) -> Iterator[Record]:
    format = formats.of(record)
    if not format.session(record):
        if buried.isdisjoint(keys):
            yield without_copies(record, buried)
    elif not buried.issuperset(keys):
        yield without_copies(format.keep_lines(record, [each not in buried for each in keys]), buried)


def without_copies(record: Record, buried: set[int]) -> Record:
    """Without the copies of purged messages that only an export would read."""
    messages = tuple(_cleared(message, buried) for message in record.messages)
    holds_one = any(message.is_missing for message in messages)
    if holds_one or session_keys(record) & buried:
        return replace(record, remainder=formats.of(record).remainder_without_text(replace(record, messages=messages)))
    return record


def cleared(project: models.Project, messages: Iterable[Message]) -> Iterable[Message]:
    """With placeholders for those that were purged in any spelling."""
    if not project.has_purges:
        return messages
    listed = list(messages)
    keys = {message_key(part) for message in listed for part in message.parts}
    buried = bulk.present(project.tombstone_set.all(), "key", keys)
    return [_cleared(message, buried) for message in listed]


def _cleared(message: Message, buried: set[int]) -> Message:
    return placeholder(message, lambda part: message_key(part) in buried)
