"""Pins a phrase that summaries must keep. The project is analysed again, so that old summaries are checked too."""

from datetime import datetime

from django.utils import timezone

from compactview.history.phrases import normalised
from compactview.history.text import one_line
from compactview.store import models
from compactview.store.database.locks import writing
from compactview.store.derive import pending
from compactview.store.models.pins import MAX_PIN_LENGTH
from compactview.store.wakeup import work_added

MAX_PINS = 200


class CannotPin(ValueError):
    pass


def pin(project: models.Project, phrase: str, at: datetime | None = None) -> None:
    phrase = one_line(phrase, MAX_PIN_LENGTH + 1)
    if not normalised(phrase) or len(phrase) > MAX_PIN_LENGTH:
        raise CannotPin(f"A pinned phrase has 1 to {MAX_PIN_LENGTH} characters, besides quotation marks.")
    with writing(project.name):
        pinned = list(project.pin_set.values_list("phrase", flat=True))
        if normalised(phrase) in map(normalised, pinned):
            return
        if len(pinned) >= MAX_PINS:
            raise CannotPin(f"A project has at most {MAX_PINS} pins. Remove one first.")
        project.pin_set.create(phrase=phrase, created_at=at or timezone.now())
        pending.analyse_again(project.recordgroup_set.all())
        project.count_write()
    work_added.set()


def unpin(pinned: models.Pin) -> None:
    with writing(pinned.project.name):
        pinned.delete()
        pending.analyse_again(pinned.project.recordgroup_set.all())
        pinned.project.count_write()
    work_added.set()
