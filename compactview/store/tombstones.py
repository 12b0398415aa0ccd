"""What keeps a deleted call out of the archive, even when another logger recorded it with or without its request."""

from collections.abc import Iterable, Sequence

from compactview.analysis.clues import key
from compactview.analysis.duplicates import distinct
from compactview.history.calls import Call
from compactview.store import bulk, models

_ANY_REQUEST = b"*"


def bury(project: models.Project, calls: Sequence[Call]) -> None:
    keys = {key("deleted", call.name, request) for call in calls for request in (call.request_meaning, b"")}
    keys |= {key("deleted", call.name, _ANY_REQUEST) for call in distinct(calls) if call.context is None}
    bulk.insert(models.Tombstone, [{"project_id": project.pk, "key": k} for k in keys], key=("project_id", "key"))


def buried(project: models.Project, calls: Iterable[Call]) -> set[Call]:
    if not project.tombstone_set.exists():
        return set()
    keys = {call: {key("deleted", call.name, r) for r in (call.request_meaning, _ANY_REQUEST)} for call in calls}
    found = bulk.present(project.tombstone_set.all(), "key", set().union(*keys.values()))
    return {call for call, own in keys.items() if own & found}
