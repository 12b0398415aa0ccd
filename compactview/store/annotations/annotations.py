"""Marks, mutes, pins and trials on their way into an export, and back."""

from collections.abc import Iterator, Sequence

from compactview.history.annotations import Annotation, Mark, Mute, Pin, Trial
from compactview.store import models
from compactview.store.annotations import pins, triage, trials
from compactview.store.database import bulk
from compactview.store.database.locks import writing
from compactview.store.purge.incoming import annotations_without_erased_texts


def exported(conversation: models.Conversation | None = None) -> Iterator[Annotation]:
    """With one conversation go its own marks and trials, and its project's mutes and pins."""
    own = {"project": conversation.project_id} if conversation else {}
    marks = triage.marks_in(conversation.call_set.all()) if conversation else models.Mark.objects.all()
    tried = models.Trial.objects.filter(**({"call__conversation": conversation} if conversation else {}))
    tables = (
        (Trial, tried.values_list("project__name", *Trial._fields[1:])),
        (Pin, models.Pin.objects.values_list("project__name", "phrase", "created_at")),
        (Mute, models.Mute.objects.values_list("project__name", *Mute._fields[1:])),
        (Mark, marks.values_list("project__name", *Mark._fields[1:])),
    )
    for kind, rows in tables:
        yield from map(kind._make, rows.filter(**own).order_by("pk").iterator())


def restore(annotations: Sequence[Annotation]) -> list[str]:
    """Adds what is missing and overwrites nothing, so a later decision stands. Returns what could not be added."""
    refusals = []
    for name in dict.fromkeys(item.project for item in annotations):
        with writing(name):
            project = models.Project.objects.get_or_create(name=name)[0]
        own = annotations_without_erased_texts(project, [item for item in annotations if item.project == name])
        with triage.changing(project):
            bulk.insert(models.Mark, _rows(project, own, Mark), key=triage.MARK_KEY)
            bulk.insert(models.Mute, _rows(project, own, Mute), key=("project_id", "code"))
        trials.restore(project, [item for item in own if isinstance(item, Trial)])
        for pin in (item for item in own if isinstance(item, Pin)):
            try:
                pins.pin(project, pin.phrase, pin.at)
            except pins.CannotPin as error:
                refusals.append(f"a pin was not restored: {error}")
    return list(dict.fromkeys(refusals))


def _rows(project: models.Project, annotations: Sequence[Annotation], kind: type[Annotation]) -> list[bulk.Row]:
    columns = ("project_id", *kind._fields[1:])
    return [dict(zip(columns, (project.pk, *item[1:]), strict=True)) for item in annotations if isinstance(item, kind)]
