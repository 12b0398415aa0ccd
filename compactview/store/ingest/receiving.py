"""Takes in the files that `import --to` sends, and records the progress of each as a local import does."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

from compactview.history.records import Problem
from compactview.history.text import clean, one_line, whole_words
from compactview.history.values import digest
from compactview.sources.exports.parts import Bookmark, Part, Taken
from compactview.sources.files.following import Position
from compactview.store.archive.archiving import Receipt
from compactview.store.database.locks import writing
from compactview.store.ingest import importing, progress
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
    # Whether the sender gave `--user`, rather than leaving the user to its token.
    replaces_user: bool = False

    def bookmarks(self, keys: Iterable[str]) -> dict[str, Bookmark]:
        key_of = {self._identity(key): key for key in keys}
        files = ImportedFile.objects.filter(identity__in=key_of).exclude(fingerprint="").defer("problems")
        return {
            key_of[imported.identity]: Bookmark(
                **imported.bookmark | {"fingerprint": imported.fingerprint, "unit": imported.unit}
            )
            for imported in files
        }

    def receive(self, part: Part, lines: IO[bytes]) -> Taken:
        # Refuse a part that is out of order before archiving it, since undated calls are ordered by arrival.
        self._continued_file(part)
        # Starting past offset 0 keeps the reader from guessing another format from the first line.
        start = Position(offset=1, format="export", session=part.session)
        importer = importing.Importer(
            self.project, self.user, by=self.account, may_purge=self.may_purge, replaces_user=self.replaces_user
        )
        reader = importer.reader(lines, part.name, start=start)
        receipt = importer.take(reader, is_export=part.format == "export")
        refusals = [f"the server did not take a record: {problem.message}" for problem in reader.problems]
        listed = [*((line, message) for _, line, message in part.problems), *((None, each) for each in refusals)]
        part.problems = [Problem(part.name, line, whole_words(message, 400)) for line, message in listed]
        part.format = one_line(part.format, 40)
        with writing(self._identity(part.key)):
            imported = self._update_file(part, receipt)
        progress.add_to_projects(imported, receipt, self.project)
        return Taken(added=receipt.added, duplicates=receipt.duplicates, deleted=receipt.deleted, problems=refusals)

    def _continued_file(self, part: Part) -> ImportedFile:
        identity = self._identity(part.key)
        imported = ImportedFile.objects.filter(identity=identity).first() or ImportedFile(identity=identity)
        bookmarked = imported.bookmark["position"]["offset"] if imported.fingerprint else 0
        if part.start not in (0, bookmarked) or part.after > imported.bytes_read:
            raise OutOfStep
        return imported

    def _update_file(self, part: Part, receipt: Receipt) -> ImportedFile:
        imported = self._continued_file(part)
        progress.begin(imported, part.start, part.size)
        imported.name = clean(part.name)
        imported.sender = one_line(" on ".join(filter(None, (self.user or self.account, part.machine))))
        imported.unit = "line" if "line" in (imported.unit, part.unit) else "call"
        imported.added += part.added + receipt.added
        imported.duplicates += part.duplicates + receipt.duplicates
        imported.deleted += part.deleted + receipt.deleted
        imported.finished = False
        progress.update(imported, part)
        if part.position:
            progress.finish(imported, part.position, clean(part.fingerprint))
        imported.save()
        return imported

    def _identity(self, key: str) -> str:
        return digest("sent", self.account, self.project, self.user, key).hex()
