"""Reads files into the archive, and keeps a note of how each went."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from django.db.models import Q
from django.utils import timezone

from compactview.history.records import Problem, Record
from compactview.history.text import clean
from compactview.history.values import digest
from compactview.sources import formats
from compactview.sources.files.following import Position, resume
from compactview.sources.files.limits import MAX_PROBLEMS_PER_FILE, MIB
from compactview.sources.files.paths import Input
from compactview.sources.reader import ANNOTATIONS_NEED_FILE, Reader
from compactview.store import audit
from compactview.store.annotations import annotations
from compactview.store.archive.archiving import Receipt, archive
from compactview.store.database.locks import writing
from compactview.store.models import ImportedFile, Project
from compactview.store.wakeup import work_added

if TYPE_CHECKING:
    from compactview.sources.exports.parts import Part

# A batch is one transaction, and is held in memory until then.
BATCH_RECORDS = 1000
BATCH_BYTES = 4 * MIB
# The format of a note that stands for all the batches of one sender.
SENDER = "sender"


class Reading(NamedTuple):
    file: ImportedFile
    # Those of its problems that it did not have before.
    new_problems: list[list[Any]]


@dataclass
class Importer:
    project: str = ""
    user: str = ""
    progress: Callable[[str, int, int | None], None] = field(default=lambda name, done, total: None)
    # Who imports, for the audit log, and whether they may restore the purges that an export holds.
    by: str = audit.COMMAND_LINE
    may_purge: bool = True
    _session_projects: dict[str, str] = field(default_factory=dict)

    def read_path(self, source: Input) -> ImportedFile | None:
        """Reads what is new in the file. None for a file in a folder that is no log."""
        return self._read_path(source, self._note(source), growing=False)

    def follow(self, source: Input) -> Reading | None:
        """The same for a file that may be half written, or gone by now."""
        note = self._note(source)
        known = note.problems
        if self._read_path(source, note, growing=True) is None:
            return None
        return Reading(note, [problem for problem in note.problems if problem not in known])

    def read(self, stream: IO[bytes], note: ImportedFile) -> ImportedFile:
        note.added = note.duplicates = 0
        reader = self.reader(stream, note.name, session_projects=self._session_projects)
        self._archive(reader, note)
        note.finished = True
        _save(note, reader)
        return note

    def receive(self, stream: IO[bytes], sender: str) -> tuple[Receipt, list[Problem]]:
        """Reads one batch from a sender, and adds how it went to that sender's note."""
        # With the format given, each bad line is a problem of its own even if no line is good.
        start = Position(format="exchange log")
        reader = self.reader(stream, "API batch", start=start)
        receipt = self.take(reader)
        self.note_sender(sender, receipt, reader.problems)
        return receipt, reader.problems

    def reader(self, stream: IO[bytes], name: str, **options: Any) -> Reader:
        return Reader(stream, name, project=self.project, user=self.user, may_purge=self.may_purge, **options)

    def take(self, reader: Reader) -> Receipt:
        """Archives what came over the network."""
        receipt = Receipt()
        for batch in self._batches(reader, None):
            _store(batch, receipt, self.by)
        if reader.annotations:
            reader.problems.append(Problem(reader.name, None, ANNOTATIONS_NEED_FILE))
        return receipt

    def note_sender(self, sender: str, receipt: Receipt, problems: Sequence[Problem]) -> None:
        identity, now = digest(SENDER, sender, self.project).hex(), timezone.now()
        with writing(identity):
            new = {"name": sender, "format": SENDER, "finished": True}
            note = ImportedFile.objects.get_or_create(identity=identity, defaults=new)[0]
            note.added += receipt.added
            note.duplicates += receipt.duplicates
            note.updated_at = now
            if problems:
                note.problems = [[problem.line, problem.message] for problem in problems]
                note.bookmark = {"problems_at": f"{now:%Y-%m-%d %H:%M %Z}"}
            note.save()
        file_under(note, receipt, self.project)

    def _note(self, source: Input) -> ImportedFile:
        if source.is_stream:
            return ImportedFile(name=clean(source.name))
        identity = digest(os.fsencode(source.path.resolve()), self.project, self.user).hex()
        found = ImportedFile.objects.filter(identity=identity).first()
        return found or ImportedFile(name=clean(source.name), identity=identity)

    def _read_path(self, source: Input, note: ImportedFile, *, growing: bool) -> ImportedFile | None:
        try:
            with source.open() as stream:
                if not note.identity:
                    return self.read(stream, note)
                status = os.fstat(stream.fileno())
                fingerprint = source.fingerprint(status)
                if note.fingerprint == fingerprint:
                    return self._unchanged(note)
                note.name = clean(source.name)
                reader = self._resume(source, stream, status, note, growing=growing)
                self._archive(reader, note)
                position = reader.position(stream)
        except OSError as error:
            if growing and isinstance(error, FileNotFoundError):
                return None
            note.problems, note.finished, note.fingerprint = [[None, f"cannot be read: {error.strerror}"]], True, ""
            note.save()
            return note
        if not reader.is_log and not (source.named and reader.problems):
            if note.pk:
                note.delete()
            return None
        update(note, reader)
        finish(note, position, fingerprint if reader.is_log else "")
        note.save()
        return note

    def _unchanged(self, note: ImportedFile) -> ImportedFile:
        Position.model_validate(note.bookmark["position"]).recall_projects(self._session_projects)
        note.added, note.duplicates = 0, note.added + note.duplicates
        return note

    def _resume(
        self, source: Input, file: IO[bytes], status: os.stat_result, note: ImportedFile, *, growing: bool
    ) -> Reader:
        remembered = Position.model_validate(note.bookmark["position"]) if note.fingerprint else Position()
        start = resume(file, remembered, has_grown=status.st_size > note.bookmark.get("size", 0))
        begin(note, start.offset, status.st_size)
        return self.reader(
            file,
            note.name,
            path=source.path,
            session_projects=self._session_projects,
            start=start,
            end=status.st_size,
            growing=growing,
        )

    def _archive(self, reader: Reader, note: ImportedFile) -> None:
        note.finished = False
        for batch in self._batches(reader, note.size):
            _store(batch, receipt := Receipt(), self.by)
            note.added += receipt.added
            note.duplicates += receipt.duplicates
            if any(formats.of(record).unit == "line" for record in batch):
                note.unit = "line"
            _save(note, reader)
            file_under(note, receipt)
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


def _store(batch: list[Record], total: Receipt, by: str) -> None:
    for records, weight in _countable(batch):
        receipt = archive(records, by)
        total.added += receipt.added * weight
        total.duplicates += receipt.duplicates * weight
        total.projects |= receipt.projects
    work_added.set()


def _countable(batch: list[Record]) -> Iterator[tuple[list[Record], int]]:
    """Runs of records that each stand for the same number of calls or lines, with that number."""
    for weight, records in groupby(batch, lambda record: formats.of(record).count(record)):
        yield list(records), weight


def file_under(note: ImportedFile, receipt: Receipt, named: str = "") -> None:
    """Lists the note in the projects that it fed, unless one of them, or the note with it, has just been deleted."""
    for project in Project.objects.filter(Q(pk__in=receipt.projects) | Q(name=named)).exclude(files=note):
        with writing(project.name):
            if Project.objects.filter(pk=project.pk).exists():
                project.files.add(*ImportedFile.objects.filter(pk=note.pk).only("pk"))


def begin(note: ImportedFile, offset: int, size: int | None) -> None:
    """A reading that starts at the offset 0 voids the bookmark."""
    if not offset:
        note.fingerprint, note.bookmark, note.unit = "", {}, "call"
    note.size, note.added, note.duplicates = size, 0, note.bookmark.get("count", 0)


def finish(note: ImportedFile, position: Position, file_fingerprint: str) -> None:
    note.finished, note.fingerprint = True, file_fingerprint
    note.bookmark = {
        "position": position.model_dump(),
        "size": note.size or 0,
        "count": note.added + note.duplicates,
        "passed_over": note.passed_over,
        # A torn last line is read again, and its problem is not carried over.
        "problems": sum(line is not None and line < position.line for line, _ in note.problems),
    }


def update(note: ImportedFile, reader: "Reader | Part") -> None:
    """Adds what the reader has met to what lay before the bookmark."""
    note.format, note.bytes_read = reader.format, reader.bytes_read
    note.passed_over = note.bookmark.get("passed_over", 0) + reader.passed_over
    earlier = note.problems[: note.bookmark.get("problems", 0)]
    problems = earlier + [[problem.line, problem.message] for problem in reader.problems]
    if earlier and len(problems) > MAX_PROBLEMS_PER_FILE:
        problems[MAX_PROBLEMS_PER_FILE:] = [[None, "more lines could not be read"]]
    note.problems, note.updated_at = problems, timezone.now()


def _save(note: ImportedFile, reader: Reader) -> None:
    update(note, reader)
    note.save()
