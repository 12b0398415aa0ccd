"""Finds projects and conversations by the names and ids that they have, or had before a merge."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db.models import Q, QuerySet

from compactview.store import models
from compactview.store.database import bulk
from compactview.store.database.locks import writing
from compactview.store.derive.tags import has_tag


def projects_named(*names: str) -> QuerySet[models.Project]:
    merged = models.FormerName.objects.filter(name__in=names).values("project")
    return models.Project.objects.filter(Q(name__in=names) | Q(pk__in=merged))


def current_name(name: str) -> str:
    return models.FormerName.objects.filter(name=name).values_list("project__name", flat=True).first() or name


@contextmanager
def writing_to(name: str) -> Iterator[models.Project]:
    """Holds the write lock of the project that has or had this name, and creates one if there is none."""
    while True:
        with writing(name):
            # A merge takes this lock too, so the answer holds until the lock is released.
            project = projects_named(name).first() or models.Project.objects.create(name=name)
            if project.name == name:
                yield project
                return
        name = project.name


def current_ids(project: models.Project, ids: Iterable[str]) -> dict[str, str]:
    """Returns the present id for each of these that a merge has changed."""
    stored = (project.former_ids.filter(pk__in=chunk) for chunk in bulk.chunks(ids))
    return {former: current for rows in stored for former, current in rows.values_list("pk", "current")}


def has_session(id: str) -> Q:
    """Returns the filter for the conversations that a client knows by this id."""
    return has_tag("sessions", id)


def conversations_with_id(id: str) -> QuerySet[models.Conversation]:
    """Takes the present or former id of any call, or the id of any session. Several projects may hold one session."""
    former = models.FormerId.objects.filter(pk=id).values("current")
    calls = models.Call.objects.filter(pk=id).values("conversation")
    moved = models.Call.objects.filter(pk__in=former).values("conversation")
    found = models.Conversation.objects.filter(Q(pk__in=calls) | Q(pk__in=moved) | has_session(id))
    return found.order_by("-calls", "pk")
