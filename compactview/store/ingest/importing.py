"""Reads files into the archive, and records the progress and problems of each in an `ImportedFile`."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import IO, Any, NamedTuple

from django.utils import timezone

from compactview.history.records import Problem, Record
from compactview.history.text import clean
from compactview.history.values import digest
from compactview.sources import formats
from compactview.sources.exports.format import LABEL as EXPORT
from compactview.sources.files.bundles import BundledFile
from compactview.sources.files.following import Position, resume
from compactview.sources.files.limits import MIB
from compactview.sources.files.paths import Input
from compactview.sources.reader import ANNOTATIONS_NEED_FILE, Reader
from compactview.store import audit
from compactview.store.annotations import annotations
from compactview.store.archive.archiving import Receipt, archive
from compactview.store.database.locks import writing
from compactview.store.ingest import progress, users
from compactview.store.models import ImportedFile
from compactview.store.projects import traffic
from compactview.store.projects.routing import keep_sessions_together
from compactview.store.wakeup import work_added

# A batch is one transaction, and is held in memory until then.
BATCH_RECORDS = 1000
BATCH_BYTES = 4 * MIB
# The format of an `ImportedFile` that stands for all the batches of one sender.
SENDER = "sender"


class Reading(NamedTuple):
    file: ImportedFile
    # The problems that this reading found, without those that were already known.
    new_problems: list[list[Any]]


@dataclass
class Importer:
    project: str = ""
    user: str = ""
    progress: Callable[[str, int, int | None], None] = field(default=lambda name, done, total: None)
    # Who imports, for the audit log, and whether they may restore the purges that an export holds.
    by: str = audit.COMMAND_LINE
    may_purge: bool = True
    # Whether `user` also replaces the user of records that are already stored. A token's own name does not.
    replaces_user: bool = True
    _session_projects: dict[str, str] = field(default_factory=dict)

    def read_path(self, source: Input) -> ImportedFile | None:
        """Reads what is new in the file. Returns None for a file that was found in a folder and is not a log."""
        return self._read_path(source, self._imported_file(source), growing=False)

    def follow(self, source: Input) -> Reading | None:
        """Like `read_path`, for a watched file that may be half written or already gone."""
        imported = self._imported_file(source)
        known = imported.problems
        if self._read_path(source, imported, growing=True) is None:
            return None
        return Reading(imported, [problem for problem in imported.problems if problem not in known])

    def read(self, stream: IO[bytes], imported: ImportedFile, bundle: Sequence[BundledFile] = ()) -> ImportedFile:
        imported.added = imported.duplicates = imported.deleted = 0
        reader = self.reader(stream, imported.name, bundle=bundle, session_projects=self._session_projects)
        self._archive(reader, imported)
        imported.finished = True
        _save(imported, reader)
        return imported

    def receive(self, stream: IO[bytes], sender: str) -> tuple[Receipt, list[Problem]]:
        """Reads one batch from a sender, and adds its counts and problems to that sender's row."""
        # With the format given, each bad line is a problem of its own even if no line is good.
        start = Position(format="exchange log")
        reader = self.reader(stream, "API batch", start=start)
        receipt = self.take(reader)
        self.update_sender(sender, receipt, reader.problems)
        return receipt, reader.problems

    def reader(self, stream: IO[bytes], name: str, **options: Any) -> Reader:
        return Reader(stream, name, project=self.project, user=self.user, may_purge=self.may_purge, **options)

    def take(self, reader: Reader, *, is_export: bool = False) -> Receipt:
        """Archives records that came over the network. Annotations are refused there."""
        receipt = Receipt()
        for batch in self._batches(reader, None):
            self._store(batch, receipt, is_export=is_export)
        if reader.annotations:
            reader.problems.append(Problem(reader.name, None, ANNOTATIONS_NEED_FILE))
        return receipt

    def update_sender(self, sender: str, receipt: Receipt, problems: Sequence[Problem]) -> None:
        identity, now = digest(SENDER, sender, self.project).hex(), timezone.now()
        with writing(identity):
            new = {"name": sender, "format": SENDER, "finished": True}
            imported = ImportedFile.objects.get_or_create(identity=identity, defaults=new)[0]
            imported.added += receipt.added
            imported.duplicates += receipt.duplicates
            imported.deleted += receipt.deleted
            imported.updated_at = now
            if problems:
                imported.problems = [[problem.line, problem.message] for problem in problems]
                imported.bookmark = {"problems_at": now.isoformat()}
            imported.save()
        progress.add_to_projects(imported, receipt, self.project)

    def _imported_file(self, source: Input) -> ImportedFile:
        if source.is_stream:
            return ImportedFile(name=clean(source.name))
        identity = digest(os.fsencode(source.path.resolve()), self.project, self.user).hex()
        found = ImportedFile.objects.filter(identity=identity).first()
        return found or ImportedFile(name=clean(source.name), identity=identity)

    def _read_path(self, source: Input, imported: ImportedFile, *, growing: bool) -> ImportedFile | None:
        try:
            with source.open() as stream:
                if not imported.identity:
                    return self.read(stream, imported)
                status = os.fstat(stream.fileno())
                fingerprint = source.fingerprint(status)
                if imported.fingerprint == fingerprint:
                    return self._unchanged(imported)
                imported.name = clean(source.name)
                reader = self._resume(source, stream, status, imported, growing=growing)
                self._archive(reader, imported)
                position = reader.position(stream)
        except OSError as error:
            if growing and isinstance(error, FileNotFoundError):
                return None
            imported.problems, imported.finished, imported.fingerprint = (
                [[None, f"cannot be read: {error.strerror}"]],
                True,
                "",
            )
            imported.save()
            return imported
        if not reader.is_log and not (source.named and reader.problems):
            if imported.pk:
                imported.delete()
            return None
        progress.update(imported, reader)
        progress.finish(imported, position, fingerprint if reader.is_log else "")
        imported.save()
        return imported

    def _unchanged(self, imported: ImportedFile) -> ImportedFile:
        Position.model_validate(imported.bookmark["position"]).recall_projects(self._session_projects)
        imported.added, imported.duplicates = 0, imported.added + imported.duplicates
        return imported

    def _resume(
        self, source: Input, file: IO[bytes], status: os.stat_result, imported: ImportedFile, *, growing: bool
    ) -> Reader:
        remembered = Position.model_validate(imported.bookmark["position"]) if imported.fingerprint else Position()
        start = resume(file, remembered, has_grown=status.st_size > imported.bookmark.get("size", 0))
        progress.begin(imported, start.offset, status.st_size)
        return self.reader(
            file,
            imported.name,
            path=source.path,
            bundle=source.bundled_files(),
            session_projects=self._session_projects,
            start=start,
            end=status.st_size,
            growing=growing,
        )

    def _archive(self, reader: Reader, imported: ImportedFile) -> None:
        imported.finished = False
        for batch in self._batches(reader, imported.size):
            self._store(batch, receipt := Receipt(), is_export=reader.format == EXPORT)
            imported.added += receipt.added
            imported.duplicates += receipt.duplicates
            imported.deleted += receipt.deleted
            if any(formats.of(record).unit == "line" for record in batch):
                imported.unit = "line"
            _save(imported, reader)
            progress.add_to_projects(imported, receipt)
        reader.problems += [Problem(reader.name, None, refusal) for refusal in annotations.restore(reader.annotations)]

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

    def _store(self, batch: list[Record], total: Receipt, *, is_export: bool) -> None:
        # An export names the project of each record, as `--project` does.
        if not self.project and not is_export:
            keep_sessions_together(batch)
            traffic.route_to_transcripts(batch)
        for records, weight in _countable(batch):
            receipt = archive(records, self.by)
            total.added += receipt.added * weight
            total.duplicates += receipt.duplicates * weight
            total.deleted += receipt.deleted * weight
            total.projects |= receipt.projects
        # A sender that is confined to one project may not move calls out of another, or into it.
        if not is_export and (not self.project or self.by == audit.COMMAND_LINE):
            traffic.move_to_transcripts(batch)
        if self.user and self.replaces_user:
            users.assign(batch, self.user)
        work_added.set()


def _countable(batch: list[Record]) -> Iterator[tuple[list[Record], int]]:
    """Yields runs of records that each hold the same number of calls or lines, with that number."""
    for weight, records in groupby(batch, lambda record: formats.of(record).count(record)):
        yield list(records), weight


def _save(imported: ImportedFile, reader: Reader) -> None:
    progress.update(imported, reader)
    imported.save()
