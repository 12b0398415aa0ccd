"""Purges one message from a project. Retention and erasing use the public steps at the end of this module too."""

from collections.abc import Iterable
from typing import NamedTuple

from compactview.analysis.pipeline import VERSION, Analysis
from compactview.analysis.review import Review
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.history.text import counted
from compactview.sources import formats
from compactview.sources.calls import read_calls
from compactview.sources.purged import purges
from compactview.sources.purged.placeholders import placeholder
from compactview.store import audit, models
from compactview.store.annotations import trials
from compactview.store.archive import archiving, upgrading
from compactview.store.archive.loading import Loader
from compactview.store.archive.packing import pack, split_keys
from compactview.store.database import bulk
from compactview.store.database.locks import writing
from compactview.store.derive import pending
from compactview.store.derive.preferences import preferences_of
from compactview.store.derive.reviewing import review_of
from compactview.store.purge import deleting, tombstones
from compactview.store.purge.tombstones import message_key

_CHUNK = 200


class Analysed(NamedTuple):
    # By their sequence numbers.
    records: dict[int, Record]
    reviews: list[Review]


def purge_message(entry: models.Entry, by: str = "") -> int:
    """Purges every spelling and edit of a message in its project. Returns how many conversations held one."""
    project = entry.conversation.project
    with writing(project.name):
        # Text that is still only in the remainder of an outdated record would be missed.
        for outdated in project.recordgroup_set.exclude(version=VERSION):
            upgrading.current_records(project, outdated.record_set.all())
        targets = _targets(entry)
        count = _purge(project, _placeholders(project, targets), set(targets))
        done = f"Purged message #{entry.origin} from {counted(count, 'conversation')}."
        audit.record(project, by, done, conversation=entry.conversation_id)
        project.count_write()
    deleting.empty_write_ahead_log()
    return count


def purge_by_tombstones(project: models.Project, keys: set[int]) -> None:
    """Purges the messages that another project's tombstones stand for. The caller holds the write lock."""
    if placeholders := _placeholders(project, dict.fromkeys(keys, b"")):
        messages = Loader(project).by_key(list(placeholders))
        _purge(project, placeholders, keys & {message_key(part) for message in messages for part in message.parts})


def _purge(project: models.Project, placeholders: dict[bytes, Message], targets: set[int]) -> int:
    count = 0
    record_groups = list(project.recordgroup_set.filter(pk__in=record_groups_holding(project, set(placeholders))))
    for record_group in record_groups:
        count += _prepare(project, record_group, set(placeholders), targets)
    tombstones.add_purged(project, targets)
    for keys in bulk.chunks(placeholders):
        project.blob_set.filter(key__in=keys).delete()
    archiving.save_messages(project, placeholders.values())
    for record_group in record_groups:
        derive_again(record_group)
    deleting.delete_unused_messages(project)
    return count


def _targets(entry: models.Entry) -> dict[int, bytes]:
    """Returns the tombstones for each version of the message, and for each piece that one was recorded in.

    A piece's tombstone maps to the meaning of its whole message, which its placeholder has to keep.
    """
    loader, own = Loader(entry.conversation.project), entry.conversation.entry_set
    versions = list(own.filter(position=entry.origin) | own.filter(revises=entry.origin))
    targets = {}
    for version, message in zip(versions, loader.messages(versions), strict=True):
        pieces = loader.by_key(split_keys(version.blobs))
        # After retention, only the analysis knows which message it was. A later call may have sent it again.
        if message.is_missing and (review := review_of(entry.conversation)):
            message = review.conversation.timeline[version.position].message
        targets[message_key(message)] = b""
        if len(pieces) > 1 and version.part is None:
            targets |= {message_key(piece): message.meaning for piece in pieces if not piece.is_placeholder}
    return targets


def _placeholders(project: models.Project, targets: dict[int, bytes]) -> dict[bytes, Message]:
    """Returns a placeholder for each blob to purge, by key. Other spellings are found only by reading every blob."""
    keys = {bytes(key) for key in project.node_set.values_list("message", flat=True).iterator()}
    for messages in project.record_set.values_list("messages", flat=True).iterator():
        keys.update(split_keys(messages))
    found = {}
    for chunk in bulk.chunks(keys, _CHUNK):
        for message in Loader(project).by_key(chunk):
            left = placeholder(
                message, lambda part: message_key(part) in targets, targets.get(message_key(message), b"")
            )
            if left is not message:
                found[message.key] = left
    return found


def record_groups_holding(project: models.Project, blobs: set[bytes]) -> set[int]:
    """Returns the ids of the record groups with a record that holds one of these blobs."""
    children: dict[bytes, list[bytes]] = {}
    reached = []
    for key, parent, message in project.node_set.values_list("key", "parent", "message").iterator():
        children.setdefault(bytes(parent), []).append(bytes(key))
        if message in blobs:
            reached.append(bytes(key))
    for node in reached:
        reached += children.pop(node, [])
    histories = set(reached)
    stored = project.record_set.values_list("record_group", "context", "messages").iterator()
    return {
        record_group
        for record_group, context, own in stored
        if context in histories or blobs.intersection(split_keys(own))
    }


def _prepare(project: models.Project, record_group: models.RecordGroup, blobs: set[bytes], keys: set[int]) -> int:
    """Saves the results that depend on the text and removes its side copies. Returns the number of conversations."""
    records, reviews = analysed(project, record_group)
    holding = [record for record in records.values() if any(message.key in blobs for message in record.messages)]
    purged = keys | {key for record in holding for key in tombstones.session_keys(record)}
    purged |= _unsent_copies(records.values(), reviews, purged)
    tombstones.add_purged(project, purged)
    for chunk in bulk.chunks(records, _CHUNK):
        for record in Loader(project).records(
            record_group.record_set.filter(pk__in=chunk), whole=True, histories=False
        ):
            left = tombstones.without_copies(record, purged)
            if (left.remainder, left.messages) != (record.remainder, record.messages):
                archiving.save_messages(project, set(left.messages) - set(record.messages))
                record_group.record_set.filter(pk=record.sequence).update(
                    remainder=pack(left.remainder), messages=b"".join(message.key for message in left.messages)
                )
    concerned = [review for review in reviews if _holds(review, keys)]
    for review in concerned:
        trials.clear_text(project, review.conversation.id)
        add_record(record_group, purges.write(project.name, review.kept_results(), [], purged))
    return len(concerned)


def _unsent_copies(records: Iterable[Record], reviews: list[Review], purged: set[int]) -> set[int]:
    """Returns tombstones for text that is in no history, and that may be a draft or a copy of the purged message."""
    shown = {entry.message.meaning for review in reviews for entry in review.conversation.timeline.entries}
    return {
        key
        for record in records
        if tombstones.session_keys(record) & purged
        for message, key in tombstones.side_copy_keys(record).items()
        if message.meaning not in shown
    }


def _holds(review: Review, keys: Iterable[int]) -> bool:
    return not {message_key(entry.message) for entry in review.conversation.timeline.entries}.isdisjoint(keys)


def analysed(project: models.Project, record_group: models.RecordGroup) -> Analysed:
    """Analyses the record group from the archive, so that records which still await analysis count too."""
    records = upgrading.current_records(project, record_group.record_set.all())
    analysis = Analysis(read_calls(records), preferences_of(project))
    return Analysed({record.sequence: record for record in records}, analysis.reviews)


def add_record(record_group: models.RecordGroup, purge: Record, sequence: int | None = None) -> None:
    """Archives a purge record and its tombstones. `sequence` gives it the place of a record that it replaces."""
    tombstones.add_purged(record_group.project, formats.of(purge).tombstones(purge))
    row = (
        archiving.record_row(record_group.project, purge)
        | {"record_group_id": record_group.pk}
        | ({"id": sequence} if sequence else {})
    )
    bulk.insert(models.Record, [row], key=("project_id", "key"))


def derive_again(record_group: models.RecordGroup) -> None:
    """Rewrites the derived rows in the purge's own transaction, so that none is ever seen to quote purged text."""
    own = models.RecordGroup.objects.filter(pk=record_group.pk)
    pending.analyse_again(own)
    pending.Analyst().analyse(list(own))
    own.filter(record=None).delete()
