"""Keeps a session with the one whose lines it has copied, although it may have been resumed in another folder."""

from compactview.history.records import Record
from compactview.sources import formats
from compactview.sources.sessions.format import COPIED_LINE


def copy_keys(record: Record) -> set[tuple[str, str]]:
    """Returns the link keys that the record can share only with a copy of its lines."""
    return {key for key in formats.of(record).link_keys(record) if key[0] == COPIED_LINE}


class SessionProjects:
    """Remembers the project of each session that it is shown. Calls are merged only within a project."""

    def __init__(self) -> None:
        self._projects: dict[tuple[str, str], str] = {}

    def place(self, record: Record, *, may_move: bool) -> None:
        if not (session := formats.of(record).session(record)):
            return
        keys = [("session", session), *sorted(copy_keys(record))]
        if may_move:
            record.project = next((self._projects[key] for key in keys if key in self._projects), record.project)
        for key in keys:
            self._projects.setdefault(key, record.project)
