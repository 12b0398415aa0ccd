"""Takes in the files that `import --to` sends, and keeps the same note of each as a local import does."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

from compactview.history.records import Problem
from compactview.history.text import clean, one_line
from compactview.history.values import digest
from compactview.sources.exports.parts import Bookmark, Part, Taken
from compactview.sources.files.following import Position
from compactview.store.archive.archiving import Receipt
from compactview.store.database.locks import writing
from compactview.store.ingest import importing
from compactview.store.models import ImportedFile


class OutOfStep(Exception):
    """The part does not continue what the store has of its file."""


@dataclass(frozen=True)
class Receiver:
    # The token's owner rather than the token, so that a new token does not send everything again.
    account: str
    project: str
    user: str
    may_purge: bool

    def bookmarks(self, keys: Iterable[str]) -> dict[str, Bookmark]:
        key_of = {self._identity(key): key for key in keys}
        notes = ImportedFile.objects.filter(identity__in=key_of).exclude(fingerprint="").defer("problems")
        return {
            key_of[note.identity]: Bookmark(**note.bookmark | {"fingerprint": note.fingerprint, "unit": note.unit})
            for note in notes
        }

    def receive(self, part: Part, lines: IO[bytes]) -> Taken:
        # Before anything is archived, too: the order of arrival is the only one that undated calls have.
        self._continued_note(part)
        # The lines stand after the part's own, so they are not taken for another format.
        start = Position(offset=1, format="export", session=part.session)
        importer = importing.Importer(self.project, self.user, by=self.account, may_purge=self.may_purge)
        reader = importer.reader(lines, part.name, start=start)
        receipt = importer.take(reader)
        refusals = [f"the server did not take a record: {problem.message}" for problem in reader.problems]
        listed = [*((line, message) for _, line, message in part.problems), *((None, each) for each in refusals)]
        part.problems = [Problem(part.name, line, one_line(message, 400)) for line, message in listed]
        part.format = one_line(part.format, 40)
        with writing(self._identity(part.key)):
            note = self._update_note(part, receipt)
        importing.file_under(note, receipt, self.project)
        return Taken(added=receipt.added, duplicates=receipt.duplicates, problems=refusals)

    def _continued_note(self, part: Part) -> ImportedFile:
        identity = self._identity(part.key)
        note = ImportedFile.objects.filter(identity=identity).first() or ImportedFile(identity=identity)
        bookmarked = note.bookmark["position"]["offset"] if note.fingerprint else 0
        if part.start not in (0, bookmarked) or part.after > note.bytes_read:
            raise OutOfStep
        return note

    def _update_note(self, part: Part, receipt: Receipt) -> ImportedFile:
        note = self._continued_note(part)
        importing.begin(note, part.start, part.size)
        note.name = clean(part.name)
        note.sender = one_line(" on ".join(filter(None, (self.user or self.account, part.machine))))
        note.unit = "line" if "line" in (note.unit, part.unit) else "call"
        note.added += part.added + receipt.added
        note.duplicates += part.duplicates + receipt.duplicates
        note.finished = False
        importing.update(note, part)
        if part.position:
            importing.finish(note, part.position, clean(part.fingerprint))
        note.save()
        return note

    def _identity(self, key: str) -> str:
        return digest("sent", self.account, self.project, self.user, key).hex()
