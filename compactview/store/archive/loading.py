"""Reads records and messages back from the archive."""

from collections.abc import Iterable, Iterator, Sequence

from django.db import connection
from django.db.models import QuerySet

from compactview.history.calls import Origin
from compactview.history.content import base64_sources
from compactview.history.contexts import EMPTY, Context
from compactview.history.messages import MISSING_TEXT, Message
from compactview.history.records import Record
from compactview.history.values import decode
from compactview.store import models
from compactview.store.archive.packing import split_keys, unpack
from compactview.store.database import bulk

_ANCESTRY = """
    WITH RECURSIVE ancestry (key, parent, message) AS (
        SELECT key, parent, message FROM store_node WHERE project_id = %s AND key IN ({keys})
        UNION
        SELECT node.key, node.parent, node.message
        FROM ancestry CROSS JOIN store_node node WHERE node.project_id = %s AND node.key = ancestry.parent
    )
    SELECT key, parent, message FROM ancestry
"""
_RECORD_COLUMNS = ("id", "format", "file", "line", "key", "user", "envelope", "context", "messages")
# Stands in for a blob that is gone, as it is when a conversation is removed while it is being read.
_MISSING = {"role": "user", "content": MISSING_TEXT}


class Loader:
    """Remembers what it has loaded, so each message is read once however many records hold it."""

    def __init__(self, project: models.Project) -> None:
        self.project = project
        self._messages: dict[bytes, Message] = {}
        self._contexts: dict[bytes, Context] = {b"": EMPTY}

    def records(self, stored: QuerySet[models.Record], *, whole: bool = False, histories: bool = True) -> list[Record]:
        """Returns the records in the order of their import. `whole` adds the remainder, which only an export needs."""
        rows = list(stored.order_by("id").values_list(*_RECORD_COLUMNS, *(["remainder"] if whole else [])))
        self._load_contexts({row[7] for row in rows if row[7] and histories})
        self._load_messages(key for row in rows for key in split_keys(row[8]))
        return [
            Record(
                format=format_,
                project=self.project.name,
                origin=Origin(file, line),
                key=key,
                envelope=decode(unpack(envelope)),
                context=self._contexts.get(context),
                messages=tuple(self._messages[name] for name in split_keys(messages)),
                remainder=unpack(remainder[0]) if remainder else b"",
                user=user,
                sequence=sequence,
            )
            for sequence, format_, file, line, key, user, envelope, context, messages, *remainder in rows
        ]

    def messages(self, entries: Iterable[models.Entry]) -> list[Message]:
        places = [(split_keys(entry.blobs), entry.part) for entry in entries]
        self._load_messages(key for keys, _ in places for key in keys)
        joined = [(Message.joined([self._messages[key] for key in keys]), part) for keys, part in places]
        return [
            message.parts[part] if part is not None and part < len(message.parts) else message
            for message, part in joined
        ]

    def by_key(self, keys: Sequence[bytes]) -> list[Message]:
        self._load_messages(keys)
        return [self._messages[key] for key in keys]

    def _load_messages(self, keys: Iterable[bytes]) -> None:
        wanted = set(keys) - self._messages.keys()
        blobs = models.Blob.objects.filter(project=self.project)
        rows = list(bulk.among(blobs, "key", wanted, "key", "data", "attachments"))
        attached = {key for _, _, attachments in rows for key in split_keys(attachments)}
        files = {key: decode(unpack(data)) for key, data in bulk.among(blobs, "key", attached, "key", "data")}
        for key, data, attachments in rows:
            body = decode(unpack(data))
            if attachments:
                for source, name in zip(base64_sources(body), split_keys(attachments), strict=True):
                    source["data"] = files.get(name, "")
            self._messages[key] = Message(body, key)
        for key in wanted - self._messages.keys():
            self._messages[key] = Message(_MISSING, key)

    def _load_contexts(self, keys: set[bytes]) -> None:
        nodes = {key: (parent, message) for key, parent, message in self._ancestry(keys - self._contexts.keys())}
        self._load_messages(message for _, message in nodes.values())
        for key in nodes:
            unbuilt = []
            while key not in self._contexts and key in nodes:
                unbuilt.append(key)
                key = nodes[key][0]
            for key in reversed(unbuilt):
                parent, message = nodes[key]
                self._contexts[key] = Context(self._contexts.get(parent, EMPTY), self._messages[message], key)

    def _ancestry(self, keys: Iterable[bytes]) -> Iterator[tuple[bytes, bytes, bytes]]:
        with connection.cursor() as cursor:
            for chunk in bulk.chunks(keys):
                sql = _ANCESTRY.format(keys=", ".join(["%s"] * len(chunk)))
                cursor.execute(sql, [self.project.pk, *chunk, self.project.pk])
                yield from cursor.fetchall()
