"""Keeps a session in the project that already has it, whatever name its folder suggests today.

Earlier releases named a project after the worktree, and a file that is moved or still growing can suggest another name
too, as can a session that is resumed in another repository. Filed under that, its calls would count twice, and what was
removed from the first project would come back.
"""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import QuerySet

from compactview.analysis.linking.link_keys import key
from compactview.history.records import Record
from compactview.history.text import one_line
from compactview.sources import folders, formats
from compactview.sources.sessions.copies import SessionProjects, copy_keys
from compactview.store import models
from compactview.store.database import bulk
from compactview.store.projects.names import projects_named
from compactview.store.purge import tombstones


def keep_sessions_together(records: Sequence[Record]) -> None:
    """Changes the project of the records whose session is known elsewhere. Call it if nobody has named a project."""
    by_session: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if session := formats.of(record).session(record):
            by_session[session].append(record)
    placed = SessionProjects()
    for session, chunks in by_session.items():
        holders = _holders(session, chunks)
        is_elsewhere = holders and chunks[0].project not in holders
        for chunk in chunks:
            if is_elsewhere:
                chunk.project = holders[0]
            # A zip archive may bring a session and its copy at once, before either is stored.
            if len(by_session) > 1:
                placed.place(chunk, may_move=not holders)


def _holders(session: str, chunks: list[Record]) -> list[str]:
    """Returns the names of the projects that have the session or had it, oldest first."""
    first, projects = chunks[0], models.Project.objects.all()
    if holders := projects_knowing(projects, {("session", session)}, tombstones.session_keys(first)):
        return holders
    # A resumed session has a new id and repeats the old one's lines. Retention leaves only their tombstones.
    purged = set(tombstones.line_keys(first)) if projects.filter(has_purges=True).exists() else set()
    if holders := projects_knowing(projects, copy_keys(first), purged):
        return holders
    # What an earlier release stored or deleted is known only by its calls' ids. An API log or a relay's other sessions
    # may have those too, so only a project that is named after the session's folder is asked.
    format = formats.of(first)
    names = [one_line(name) for name in folders.parts_of(format.working_directory(first))[-50:]]
    named_after_folder = projects_named(first.project, *names)
    if not named_after_folder.exclude(name=first.project).exists():
        return []
    return projects_knowing(named_after_folder, format.link_keys(first), set())


def projects_knowing(projects: QuerySet[models.Project], shared: set[tuple[str, str]], purged: set[int]) -> list[str]:
    """Returns the names of the projects that have one of the link keys or a tombstone for it, oldest first."""
    # Naming the projects lets the database use its indexes, which start with the project.
    links = models.Link.objects.filter(project__in=projects)
    removed = models.Tombstone.objects.filter(project__in=projects)
    found = {
        *bulk.among(links, "key", {key(*each) for each in shared}, "project", "project__name"),
        *bulk.among(removed, "key", purged | tombstones.deleted_keys(shared), "project", "project__name"),
    }
    return [name for _, name in sorted(found)]
