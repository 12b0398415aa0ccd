"""The one way into the archive."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from compactview.history.content import base64_sources
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.history.text import clean, counted
from compactview.history.values import digest, encode
from compactview.sources.purged import purges
from compactview.store import audit, models
from compactview.store.archive import record_groups
from compactview.store.archive.packing import pack
from compactview.store.database import bulk
from compactview.store.database.locks import writing
from compactview.store.purge import purge_guard, tombstones
from compactview.store.purge.incoming import without_erased_texts

# A request nearly always meets the archive within this many messages of its end.
_RECENT_NODES = 6


@dataclass
class Receipt:
    added: int = 0
    # Already archived, or part of a conversation that was deleted.
    duplicates: int = 0
    projects: set[int] = field(default_factory=set)


def archive(records: Iterable[Record], by: str = audit.COMMAND_LINE) -> Receipt:
    """Stores the records that are new and marks their record groups stale. Safe to repeat, and to interrupt."""
    receipt = Receipt()
    by_project: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        by_project[record.project].append(record)
    for name, batch in by_project.items():
        with writing(name):
            project = models.Project.objects.get_or_create(name=name)[0]
            added = _add(project, batch, by)
        receipt.projects.add(project.pk)
        receipt.added += len(added)
        receipt.duplicates += len(batch) - len(added)
    return receipt


def _add(project: models.Project, batch: Sequence[Record], by: str) -> list[Record]:
    first_copies = {record.key: record for record in reversed(batch)}
    known = bulk.present(models.Record.objects.filter(project=project), "key", first_copies)
    new = [r for r in batch if first_copies[r.key] is r and r.key not in known]
    if count := sum(record.format == purges.FORMAT for record in new):
        audit.record(project, by, f"Imported {counted(count, 'purge record')} from an export.")
    members = _admitted(project, new)
    records = [member.record for member in members]
    brought = _save_nodes(project, records)
    sizes = save_messages(project, (message for messages in brought for message in messages))
    rows = [record_row(project, record) for record in records]
    for member, row, messages in zip(members, rows, brought, strict=True):
        member.weight = len(row["envelope"]) + sum(sizes.pop(message.key, 0) for message in messages)
    for row, record_group in zip(rows, record_groups.assign(project, members), strict=True):
        row["record_group_id"] = record_group
    bulk.insert(models.Record, rows)
    return records


def _admitted(project: models.Project, records: list[Record]) -> list[record_groups.Member]:
    """Without what was deleted, purged or erased."""

    def not_removed(records: list[Record]) -> list[record_groups.Member]:
        return tombstones.survivors(project, list(map(record_groups.Member.of, purge_guard.admitted(project, records))))

    members = not_removed(records)
    left = [member.record for member in members]
    erased = without_erased_texts(project, left)
    # A conversation that was removed after a text was erased from it is known by its placeholders.
    return members if erased is left else not_removed(erased)


def record_row(project: models.Project, record: Record) -> bulk.Row:
    return {
        "project_id": project.pk,
        "key": record.key,
        "format": record.format,
        "file": clean(record.origin.file),
        "line": record.origin.line,
        "user": clean(record.user),
        "envelope": pack(record.encoded_envelope),
        "context": None if record.context is None else record.context.key,
        "messages": b"".join(message.key for message in record.messages),
        "remainder": pack(record.remainder),
    }


def _save_nodes(project: models.Project, records: Sequence[Record]) -> list[list[Message]]:
    """Returns, for each record, the messages that it is the first in this batch to hold."""
    contexts = (record.context for record in records if record.context)
    recent = {node.key for context in contexts for node in islice(context.backwards(), _RECENT_NODES)}
    known = bulk.present(project.node_set.all(), "key", recent)
    nodes: dict[bytes, bulk.Row] = {}
    brought = []
    for record in records:
        messages = list(record.messages)
        for node in record.context.backwards() if record.context else ():
            if node.key in nodes or node.key in known:
                break
            nodes[node.key] = {
                "project_id": project.pk,
                "key": node.key,
                "parent": node.parent.key,
                "message": node.message.key,
            }
            messages.append(node.message)
        brought.append(messages)
    bulk.insert(models.Node, list(nodes.values()), key=("project_id", "key"))
    return brought


def save_messages(project: models.Project, messages: Iterable[Message]) -> dict[bytes, int]:
    """Returns the stored size of each message that was new."""
    by_key = {message.key: message for message in purge_guard.cleared(project, messages)}
    known = bulk.present(models.Blob.objects.filter(project=project), "key", by_key)
    rows: list[bulk.Row] = []
    sizes = {}
    for key, message in by_key.items():
        if key not in known:
            body, files = _without_files(message)
            blobs = [*((name, data, b"") for name, data in files), (key, body, b"".join(name for name, _ in files))]
            packed: list[bulk.Row] = [
                {"project_id": project.pk, "key": k, "data": pack(d), "attachments": a} for k, d, a in blobs
            ]
            sizes[key] = sum(len(row["data"]) for row in packed)
            rows += packed
    bulk.insert(models.Blob, rows, key=("project_id", "key"))
    return sizes


def _without_files(message: Message) -> tuple[bytes, list[tuple[bytes, bytes]]]:
    """The same screenshot is often sent in several messages."""
    if not any(base64_sources(message.blocks)):
        return message.encoded or encode(message.body), []
    body = json.loads(encode(message.body))
    files = []
    for source in base64_sources(body):
        files.append(encode(source["data"]))
        source["data"] = ""
    return encode(body), [(digest(data), data) for data in files]
