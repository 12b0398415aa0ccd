"""Marking findings and muting codes. Neither changes the analysis."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from django.db.models import QuerySet
from django.utils import timezone

from compactview.store import models
from compactview.store.database.locks import writing


def mark(findings: QuerySet[models.Finding], status: str, note: str = "", by: str = "") -> int:
    """Gives the findings a status, and returns how many there were."""
    now, count = timezone.now(), 0
    for project in list(models.Project.objects.filter(pk__in=findings.values("conversation__project"))):
        with changing(project):
            own = findings.filter(conversation__project=project).values_list("pk", "call")
            marks = [
                models.Mark(project=project, finding=id, call=call, status=status, note=note, by=by, at=now)
                for id, call in own
            ]
            models.Mark.objects.bulk_create(marks, ignore_conflicts=True)
        count += len(marks)
    return count


def mute(project: models.Project, code: str, note: str = "", by: str = "") -> None:
    with changing(project):
        project.mute_set.update_or_create(code=code, defaults={"note": note, "by": by, "at": timezone.now()})


def unmute(project: models.Project, code: str) -> None:
    with changing(project):
        project.mute_set.filter(code=code).delete()


def marks_in(calls: QuerySet[models.Call]) -> QuerySet[models.Mark]:
    return models.Mark.objects.filter(call__in=calls.values("pk"))


def marks_on(conversation: models.Conversation, findings: Sequence[models.Finding]) -> dict[str, list[models.Mark]]:
    """Returns each finding's marks, oldest first, by the finding's id."""
    marks: dict[str, list[models.Mark]] = {finding.id: [] for finding in findings}
    for found in models.Mark.objects.filter(project=conversation.project_id, finding__in=marks).order_by("at", "pk"):
        marks[found.finding].append(found)
    return marks


def pass_on(calls: QuerySet[models.Call], successors: Mapping[str, str]) -> None:
    """Copies marks from findings to the ones that replace them. `successors` maps the old ids to the new ones.

    A late record can turn a marked finding into a repeat of an earlier one, and the marks must not be lost with it.
    """
    if successors:
        copies = [mark for mark in marks_in(calls) if mark.finding in successors]
        for copy in copies:
            copy.pk, copy.finding = None, successors[copy.finding]
        models.Mark.objects.bulk_create(copies, ignore_conflicts=True)


@contextmanager
def changing(project: models.Project) -> Iterator[None]:
    """Holds the project's write lock, and afterwards tells open pages that they are out of date."""
    with writing(project.name):
        yield
        project.count_write()
