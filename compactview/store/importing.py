"""Reads files into the archive, and keeps a note of how each went."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO

from django.utils import timezone

from compactview.history.records import Record
from compactview.history.text import clean
from compactview.history.values import digest
from compactview.sources.limits import MIB
from compactview.sources.paths import Input
from compactview.sources.reader import Reader
from compactview.store import worker
from compactview.store.archiving import archive
from compactview.store.models import ImportedFile

# A batch is one transaction, and is held in memory until then.
BATCH_RECORDS = 1000
BATCH_BYTES = 8 * MIB


@dataclass
class Importer:
    project: str = ""
    user: str = ""
    progress: Callable[[str, int, int | None], None] = field(default=lambda name, done, total: None)
    _homes: dict[str, str] = field(default_factory=dict)

    def read_path(self, source: Input) -> ImportedFile | None:
        """None for a file in a folder that is no log."""
        note = ImportedFile(name=clean(source.name))
        try:
            if (size := source.size) is None:
                with source.open() as stream:
                    return self.read(stream, note)
            identity = digest(os.fsencode(source.path.resolve()), self.project, self.user).hex()
            fingerprint = f"{size}:{source.path.stat().st_mtime_ns}"
            note = ImportedFile.objects.filter(identity=identity).first() or note
            if note.fingerprint == fingerprint:
                note.added, note.duplicates = 0, note.added + note.duplicates
                return note
            note.name, note.identity, note.fingerprint, note.size = clean(source.name), identity, "", size
            with source.open() as stream:
                self.read(stream, note)
        except OSError as error:
            note.problems, note.finished = [[None, f"cannot be read: {error.strerror}"]], True
            note.save()
            return note
        if note.format:
            ImportedFile.objects.filter(pk=note.pk).update(fingerprint=fingerprint)
        elif not source.named:
            note.delete()
            return None
        return note

    def read(self, stream: IO[bytes], note: ImportedFile) -> ImportedFile:
        note.added = note.duplicates = 0
        note.finished = False
        reader = Reader(stream, note.name, project=self.project, user=self.user, homes=self._homes)
        for batch in self._batches(reader, note.size):
            receipt = archive(batch)
            worker.wake()
            note.added += receipt.added
            note.duplicates += receipt.duplicates
            _save(note, reader)
            note.projects.add(*receipt.projects)
        note.finished = True
        _save(note, reader)
        return note

    def _batches(self, reader: Reader, size: int | None) -> Iterator[list[Record]]:
        batch: list[Record] = []
        pooled = held = 0
        for record in reader:
            batch.append(record)
            held += len(record.remainder)
            self.progress(reader.name, reader.bytes_read, size)
            if len(batch) >= BATCH_RECORDS or held + reader.pool.bytes_seen - pooled >= BATCH_BYTES:
                yield batch
                batch, pooled, held = [], reader.pool.bytes_seen, 0
        if batch:
            yield batch


def _save(note: ImportedFile, reader: Reader) -> None:
    note.format, note.bytes_read, note.passed_over = reader.format, reader.bytes_read, reader.passed_over
    note.problems = [[problem.line, problem.message] for problem in reader.problems]
    note.updated_at = timezone.now()
    note.save()
