"""Reads marks, mutes, pins and trials for an export, and restores them from one."""

from collections.abc import Iterator, Sequence
from typing import Any

from compactview.history.annotations import Annotation, Mark, Mute, Pin, Trial
from compactview.store import models
from compactview.store.annotations import pins, triage, trials
from compactview.store.projects.names import current_ids, writing_to
from compactview.store.purge.incoming import annotations_without_erased_texts


def exported(conversation: models.Conversation | None = None) -> Iterator[Annotation]:
    """Yields every annotation, or only one conversation's marks and trials with its project's mutes and pins."""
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
        with writing_to(name) as project:
            own = _with_current_ids(project, [item for item in annotations if item.project == name])
        own = annotations_without_erased_texts(project, own)
        with triage.changing(project):
            marks = [models.Mark(**item._asdict() | {"project": project}) for item in own if isinstance(item, Mark)]
            mutes = [models.Mute(**item._asdict() | {"project": project}) for item in own if isinstance(item, Mute)]
            models.Mark.objects.bulk_create(marks, ignore_conflicts=True)
            models.Mute.objects.bulk_create(mutes, ignore_conflicts=True)
        trials.restore(project, [item for item in own if isinstance(item, Trial)])
        for pin in (item for item in own if isinstance(item, Pin)):
            try:
                pins.pin(project, pin.phrase, pin.at)
            except pins.CannotPin as error:
                refusals.append(f"a pin was not restored: {error}")
    return list(dict.fromkeys(refusals))


def _with_current_ids(project: models.Project, annotations: list[Annotation]) -> list[Annotation]:
    """An export from before a merge names findings, compactions and calls by the ids that they had then."""
    named = [
        {name: getattr(item, name) for name in ("finding", "compaction", "call") if name in item._fields}
        for item in annotations
    ]
    current = current_ids(project, {id for ids in named for id in ids.values()})
    changes: list[dict[str, Any]] = [{name: current.get(id, id) for name, id in ids.items()} for ids in named]
    return [item._replace(**changed) for item, changed in zip(annotations, changes, strict=True)]
