"""Writes records to the archive. Every import, upload and API request goes through `archive`.

Each message is stored once as a blob, each history as a chain of nodes, and the rest of a record in its own row.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from compactview.history.content import base64_sources
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.history.text import clean
from compactview.history.values import digest, encode
from compactview.store import audit, models
from compactview.store.archive import record_groups
from compactview.store.archive.packing import pack
from compactview.store.database import bulk
from compactview.store.projects.names import writing_to
from compactview.store.purge import incoming, tombstones

# A request's history is nearly always stored already, except for at most this many messages at its end.
_RECENT_NODES = 6


@dataclass
class Receipt:
    """How many records were new, and the ids of the projects that were written to."""

    added: int = 0
    # Already archived, or part of a conversation that was deleted.
    duplicates: int = 0
    # How many of the duplicates are of the second kind.
    deleted: int = 0
    projects: set[int] = field(default_factory=set)


def archive(records: Iterable[Record], by: str = audit.COMMAND_LINE) -> Receipt:
    """Stores the records that are new and marks their record groups stale. Safe to repeat, and to interrupt."""
    receipt = Receipt()
    by_project: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        by_project[record.project].append(record)
    for name, batch in by_project.items():
        with writing_to(name) as project:
            for record in batch:
                record.project = project.name
            added, deleted = _add(project, batch, by)
        receipt.projects.add(project.pk)
        receipt.added += len(added)
        receipt.duplicates += len(batch) - len(added)
        receipt.deleted += deleted
    return receipt


def _add(project: models.Project, batch: Sequence[Record], by: str) -> tuple[list[Record], int]:
    """Returns the records that were stored, and the number that belong to a deleted conversation."""
    first_copies = {record.key: record for record in reversed(batch)}
    known = bulk.present(models.Record.objects.filter(project=project), "key", first_copies)
    new = [r for r in batch if first_copies[r.key] is r and r.key not in known]
    admitted = incoming.admit(project, new, by)
    records = [keyed.record for keyed in admitted]
    brought = _save_nodes(project, records)
    sizes = save_messages(project, (message for messages in brought for message in messages))
    rows = [record_row(project, record) for record in records]
    for keyed, row, messages in zip(admitted, rows, brought, strict=True):
        keyed.weight = len(row["envelope"]) + sum(sizes.pop(message.key, 0) for message in messages)
    for row, record_group in zip(rows, record_groups.assign(project, admitted), strict=True):
        row["record_group_id"] = record_group
    bulk.insert(models.Record, rows)
    stored = {record.key for record in records}
    return records, tombstones.count_deleted(project, [record for record in new if record.key not in stored])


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
    """Stores the records' histories. Returns the messages that each record adds, which still have to be stored."""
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
    """Stores the messages that are new, and returns the compressed size of each by its key."""
    by_key = {message.key: message for message in tombstones.with_placeholders(project, messages)}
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
    """Returns the message as JSON without its files, and each file with its key. Many messages can share a file."""
    if not any(base64_sources(message.blocks)):
        return message.encoded or encode(message.body), []
    body = json.loads(encode(message.body))
    files = []
    for source in base64_sources(body):
        files.append(encode(source["data"]))
        source["data"] = ""
    return encode(body), [(digest(data), data) for data in files]
