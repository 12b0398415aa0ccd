"""Puts API traffic that names no project into the project of its session's transcript.

Calls are merged only within a project, so a session that was recorded both ways would otherwise count twice.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import QuerySet

from compactview.analysis.linking.link_keys import key
from compactview.history.records import DEFAULT_PROJECT, Record
from compactview.history.values import encode
from compactview.sources import formats
from compactview.store import models
from compactview.store.annotations import triage
from compactview.store.archive.archiving import archive
from compactview.store.archive.loading import Loader
from compactview.store.archive.record_groups import traffic_key
from compactview.store.database import bulk
from compactview.store.database.locks import writing_everywhere
from compactview.store.projects.names import projects_named
from compactview.store.projects.routing import projects_knowing
from compactview.store.purge import tombstones
from compactview.store.purge.deleting import delete_unused_messages


def route_to_transcripts(records: Sequence[Record]) -> None:
    """Changes the project of new traffic whose transcript is stored, or was. Call it if nobody has named a project."""
    by_session: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if record.project == DEFAULT_PROJECT and (session := formats.of(record).client_session(record)):
            by_session[session].append(record)
    default = projects_named(DEFAULT_PROJECT).first() if by_session else None
    for session, own in by_session.items():
        # Traffic that could not be moved, or was removed, must not get a second copy.
        if (target := _transcripts_project(session)) and not (default and _knows(default, session, own)):
            for record in own:
                record.project = target


def move_to_transcripts(records: Iterable[Record]) -> None:
    """Moves the stored traffic of these records' sessions, where the transcript has arrived after it."""
    formatted = ((formats.of(record), record) for record in records)
    sessions = {format.session(record) or format.client_session(record) for format, record in formatted}
    keys = {traffic_key(session): session for session in sessions if session}
    if not keys or (default := projects_named(DEFAULT_PROJECT).first()) is None:
        return
    links = bulk.among(default.link_set.all(), "key", keys, "key", "record_group")
    _move_all(default, {group: keys[each] for each, group in links})


def move_after_upgrade(outdated: QuerySet[models.RecordGroup]) -> None:
    """Does the same for the record groups of an earlier release, which have no link key for their session yet."""
    default = projects_named(DEFAULT_PROJECT).first()
    if (
        default is None
        or not models.Conversation.objects.exclude(project=default).filter(from_transcript=True).exists()
    ):
        return
    group_of = dict(default.record_set.filter(record_group__in=outdated).values_list("pk", "record_group"))
    sessions = {
        group_of[record.sequence]: session
        for ids in bulk.chunks(list(group_of))
        for record in Loader(default).records(default.record_set.filter(pk__in=ids), histories=False)
        if (session := formats.of(record).client_session(record))
    }
    _move_all(default, sessions)


def _move_all(default: models.Project, sessions: dict[int, str]) -> None:
    """`sessions` has the session of each record group's traffic, by the group's id."""
    projects = {session: _transcripts_project(session) for session in set(sessions.values())}
    if targets := {
        group: projects[each] for group, each in sessions.items() if projects[each] not in ("", default.name)
    }:
        with writing_everywhere():
            groups = default.recordgroup_set.in_bulk(targets)
            moved = [_move(group, targets[id]) for id, group in groups.items()]
            if any(moved):
                delete_unused_messages(default)
                default.count_write()


def _transcripts_project(session: str) -> str:
    purged = {key("purged in session", session)}
    return next(iter(projects_knowing(models.Project.objects.all(), {("session", session)}, purged)), "")


def _knows(default: models.Project, session: str, records: list[Record]) -> bool:
    return default.link_set.filter(key=traffic_key(session)).exists() or tombstones.has_any(default, records)


def _move(group: models.RecordGroup, target: str) -> bool:
    """A group stays if somebody has worked on it or removed text from it, since that belongs to its project."""
    calls = models.Call.objects.filter(conversation__record_group=group)
    has_trials = models.Trial.objects.filter(project=group.project, call_id__in=calls.values("pk")).exists()
    if has_trials or triage.marks_in(calls).exists():
        return False
    records = Loader(group.project).records(group.record_set.all(), whole=True)
    if not all(formats.of(record).is_one_call for record in records) or group.conversation_set.exclude(purged=""):
        return False
    for record in records:
        record.project, record.encoded_envelope = target, encode(record.envelope)
    archive(records)
    group.conversation_set.all().delete()
    group.record_set.all().delete()
    group.delete()
    return True
