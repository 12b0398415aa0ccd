"""Reads the archive for an export, a few records at a time."""

from collections.abc import Iterator

from compactview.history.records import Record
from compactview.sources.calls import source_records
from compactview.sources.exports import export
from compactview.sources.purged import purges
from compactview.store import models
from compactview.store.archive.loading import Loader
from compactview.store.database import bulk
from compactview.store.derive.reviewing import review_of
from compactview.store.purge.matching import placeholder

_CHUNK = 50


def all_records() -> Iterator[Record]:
    """Yields every record in the order of import, which is the only order that undated calls have."""
    projects = models.Project.objects.in_bulk()
    last = 0
    while chunk := list(models.Record.objects.filter(pk__gt=last).order_by("pk").values_list("pk", "project")[:_CHUNK]):
        stored = models.Record.objects.filter(pk__in=[pk for pk, _ in chunk])
        loaded = (
            record
            for project in {project for _, project in chunk} & projects.keys()
            for record in Loader(projects[project]).records(stored.filter(project=project), whole=True)
        )
        yield from sorted(loaded, key=lambda record: record.sequence)
        last = chunk[-1][0]


def conversation_records(conversation: models.Conversation) -> Iterator[Record]:
    """Yields its records, and then the erasures that changed them, which keep those texts out of another store.

    The project's other erasures are left out, because a fingerprint confirms a right guess at its text.
    """
    project, loader = conversation.project, Loader(conversation.project)
    unseen, seen = list(models.ErasedText.fingerprints(project=project)), []
    for chunk in bulk.chunks(record_ids(conversation, loader), _CHUNK):
        for record in loader.records(models.Record.objects.filter(pk__in=chunk), whole=True):
            yield record
            if unseen:
                written = b"".join(export.lines([record]))
                seen += [each for each in unseen if placeholder(each).encode() in written]
                unseen = [each for each in unseen if each not in seen]
    for fingerprint in seen:
        yield purges.write(project.name, [], [], [], erased=[fingerprint])


def record_ids(conversation: models.Conversation, loader: Loader) -> list[int]:
    """Returns the ids of a conversation's records, including duplicates and those that await analysis."""
    review = review_of(conversation, loader)
    calls = [step.call for step in review.conversation.steps] if review else []
    stored = models.Record.objects.filter(record_group__conversation=conversation)
    has_sessions = any(call.sessions for call in calls)
    return sorted(source_records(calls, loader.records(stored, histories=False) if has_sessions else ()))
