"""Marking findings and muting codes. Neither changes the analysis."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from django.db.models import QuerySet
from django.utils import timezone

from compactview.store import models
from compactview.store.database import bulk
from compactview.store.database.locks import writing

MARK_KEY = ("project_id", "finding", "at", "status")


def mark(findings: QuerySet[models.Finding], status: str, note: str = "", by: str = "") -> int:
    """Returns how many findings that was."""
    decision = {"status": status, "note": note, "by": by, "at": timezone.now()}
    count = 0
    for project in list(models.Project.objects.filter(pk__in=findings.values("conversation__project"))):
        with changing(project):
            own = findings.filter(conversation__project=project).values_list("pk", "call")
            rows = [{"project_id": project.pk, "finding": id, "call": call, **decision} for id, call in own]
            bulk.insert(models.Mark, rows, key=MARK_KEY)
        count += len(rows)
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
    """By finding, oldest first."""
    marks: dict[str, list[models.Mark]] = {finding.id: [] for finding in findings}
    for found in models.Mark.objects.filter(project=conversation.project_id, finding__in=marks).order_by("at", "pk"):
        marks[found.finding].append(found)
    return marks


def pass_on(calls: QuerySet[models.Call], successors: Mapping[str, str]) -> None:
    """A late record can turn a marked finding into a repeat of an earlier one, which then gets its marks."""
    if successors:
        marks = marks_in(calls).values(*MARK_KEY, "call", "note", "by")
        rows = [{**row, "finding": successors[row["finding"]]} for row in marks if row["finding"] in successors]
        bulk.insert(models.Mark, rows, key=MARK_KEY)


@contextmanager
def changing(project: models.Project) -> Iterator[None]:
    """A write that open pages should notice."""
    with writing(project.name):
        yield
        project.count_write()
