"""Keeps an `ImportedFile` up to date while its file is read here, or arrives in parts from `import --to`."""

from typing import TYPE_CHECKING

from django.utils import timezone

from compactview.sources.files.following import Position
from compactview.sources.files.limits import MAX_PROBLEMS_PER_FILE
from compactview.sources.reader import Reader
from compactview.store.archive.archiving import Receipt
from compactview.store.database.locks import writing
from compactview.store.models import ImportedFile, Project
from compactview.store.projects.names import projects_named

if TYPE_CHECKING:
    from compactview.sources.exports.parts import Part


def add_to_projects(imported: ImportedFile, receipt: Receipt, named: str = "") -> None:
    """Lists the file in the projects that it added to. Either may just have been deleted, which is no error."""
    ids = receipt.projects.union(projects_named(named).values_list("pk", flat=True) if named else ())
    for project in Project.objects.filter(pk__in=ids.difference(imported.projects.values_list("pk", flat=True))):
        with writing(project.name):
            if Project.objects.filter(pk=project.pk).exists():
                project.files.add(*ImportedFile.objects.filter(pk=imported.pk).only("pk"))


def begin(imported: ImportedFile, offset: int, size: int | None) -> None:
    """Resets the counts to those at the bookmark. A reading that starts at offset 0 discards the bookmark."""
    if not offset:
        imported.fingerprint, imported.bookmark, imported.unit = "", {}, "call"
    imported.size, imported.added, imported.duplicates = size, 0, imported.bookmark.get("count", 0)
    imported.deleted = imported.bookmark.get("deleted", 0)


def finish(imported: ImportedFile, position: Position, file_fingerprint: str) -> None:
    """Sets the bookmark from which the next reading of the file continues."""
    imported.finished, imported.fingerprint = True, file_fingerprint
    imported.bookmark = {
        "position": position.model_dump(),
        "size": imported.size or 0,
        "count": imported.added + imported.duplicates,
        "deleted": imported.deleted,
        "passed_over": imported.passed_over,
        # A half-written last line is read again, and its problem is not carried over.
        "problems": sum(line is not None and line < position.line for line, _ in imported.problems),
    }


def update(imported: ImportedFile, reader: "Reader | Part") -> None:
    """Adds the reader's progress and problems to those from before the bookmark."""
    imported.format, imported.bytes_read = reader.format, reader.bytes_read
    imported.passed_over = imported.bookmark.get("passed_over", 0) + reader.passed_over
    earlier = imported.problems[: imported.bookmark.get("problems", 0)]
    problems = earlier + [[problem.line, problem.message] for problem in reader.problems]
    if earlier and len(problems) > MAX_PROBLEMS_PER_FILE:
        problems[MAX_PROBLEMS_PER_FILE:] = [[None, "more lines could not be read"]]
    imported.problems, imported.updated_at = problems, timezone.now()
