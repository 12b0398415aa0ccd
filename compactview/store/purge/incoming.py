"""Keeps removed text out of what is about to be stored: records, restored annotations and import reports."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db import transaction

from compactview.history.annotations import Annotation
from compactview.history.contexts import EMPTY, Context
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.history.text import counted
from compactview.history.values import encode
from compactview.sources.purged import purges
from compactview.store import audit, models
from compactview.store.archive.record_groups import KeyedRecord
from compactview.store.database import bulk
from compactview.store.purge import tables, tombstones
from compactview.store.purge.eraser import Eraser

logger = logging.getLogger(__name__)


def admit(project: models.Project, records: list[Record], by: str) -> list[KeyedRecord]:
    """Returns what may be archived of these new records: nothing that was deleted, purged or erased."""

    def not_removed(records: list[Record]) -> list[KeyedRecord]:
        unpurged = tombstones.without_purged(project, records)
        return tombstones.without_deleted(project, [KeyedRecord.of(record) for record in unpurged])

    if count := sum(record.format == purges.FORMAT for record in records):
        audit.record(project, by, f"Imported {counted(count, 'purge record')} from an export.")
    admitted = not_removed(records)
    left = [keyed.record for keyed in admitted]
    erased = _without_erased_texts(project, left)
    # A conversation that was removed after a text was erased from it is known by its placeholders.
    return admitted if erased is left else not_removed(erased)


def _without_erased_texts(project: models.Project, records: list[Record]) -> list[Record]:
    """Returns the records with erased texts replaced. An erasure that came in an export is carried out first."""
    if erasures := [record for record in records if purges.erased_texts(record)]:
        refused = [record for record in erasures if not _carry_out(project, record)]
        # Erasing writes purge records, and the export may hold the very same ones.
        stored = bulk.present(project.record_set.all(), "key", [record.key for record in records])
        records = [record for record in records if record.key not in stored and record not in refused]
    if not records or not project.has_purges or not (known := models.ErasedText.fingerprints(project=project)):
        return records
    return list(map(_RecordEraser(project, Eraser(known)).record, records))


def annotations_without_erased_texts(project: models.Project, annotations: Sequence[Annotation]) -> list[Annotation]:
    eraser = Eraser(models.ErasedText.fingerprints(project=project))
    return [
        item._replace(**{name: eraser.value(value) for name, value in item._asdict().items()}) for item in annotations
    ]


def erase_from_import_report(instance: models.ImportedFile, **kwargs: Any) -> None:
    """Receives `pre_save`. Until a file is listed in a project, it could belong to any."""
    if not (known := models.ErasedText.fingerprints()):
        return
    if instance.pk and instance.projects.exists():
        known = models.ErasedText.fingerprints(project__files=instance)
    for name, value in tables.row_changes(instance, Eraser(known)).items():
        setattr(instance, name, value)


def _carry_out(project: models.Project, erasure: Record) -> bool:
    # Imported here because erasing writes through `archiving`, which imports this module.
    from compactview.store.purge import erasing

    try:
        with transaction.atomic():
            for fingerprint in purges.erased_texts(erasure):
                if fingerprint not in models.ErasedText.fingerprints(project=project):
                    erasing.apply(project, fingerprint)
    except erasing.CannotErase as error:
        logger.warning("An imported erasure was not carried out in the project %r. %s", project.name, error)
        return False
    return True


class _RecordEraser:
    """Searches each message once, however many requests in a batch send it."""

    def __init__(self, project: models.Project, eraser: Eraser) -> None:
        self._project = project
        self._eraser = eraser
        self._messages: dict[bytes, Message] = {}
        self._contexts: dict[bytes, Context] = {EMPTY.key: EMPTY}

    def record(self, record: Record) -> Record:
        envelope = self._eraser.value(record.envelope)
        return replace(
            record,
            origin=record.origin._replace(file=self._eraser.value(record.origin.file)),
            user=self._eraser.value(record.user),
            envelope=envelope,
            encoded_envelope=record.encoded_envelope if envelope is record.envelope else encode(envelope),
            context=None if record.context is None else self._context(record.context),
            messages=tuple(map(self._message, record.messages)),
            remainder=self._eraser.encoded(record.remainder),
        )

    def _message(self, message: Message) -> Message:
        if message.key not in self._messages:
            erased = message
            if self._eraser.value(message.body) is not message.body:
                # A purged message is recognised by its words, so that has to happen before they change.
                (kept,) = tombstones.with_placeholders(self._project, [message])
                erased = Message(self._eraser.value(kept.body), message.key)
            self._messages[message.key] = erased
        return self._messages[message.key]

    def _context(self, context: Context) -> Context:
        unseen = []
        while context.key not in self._contexts:
            unseen.append(context)
            context = context.parent
        erased = self._contexts[context.key]
        for node in reversed(unseen):
            erased = self._contexts[node.key] = Context(erased, self._message(node.message), node.key)
        return erased
