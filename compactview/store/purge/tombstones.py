"""What keeps a deleted conversation out of the archive, even when another logger recorded it in another form."""

from collections.abc import Sequence

from compactview.analysis.linking.duplicates import distinct
from compactview.analysis.linking.link_keys import key
from compactview.history.records import Record
from compactview.sources import formats
from compactview.sources.calls import read_calls
from compactview.store import models
from compactview.store.archive.record_groups import Member
from compactview.store.database import bulk

_ANY_REQUEST = b"*"


def bury(project: models.Project, records: Sequence[Record]) -> None:
    calls = read_calls([record for record in records if formats.of(record).is_one_call])
    shared = {link_key for record in records for link_key in formats.of(record).link_keys(record)}
    keys = {key("deleted", call.name, request) for call in calls for request in (call.request_meaning, b"")}
    keys |= {key("deleted", call.name, _ANY_REQUEST) for call in distinct(calls) if call.context is None}
    keys |= {key("deleted", name, _ANY_REQUEST) for _, name in shared}
    bulk.insert(models.Tombstone, [{"project_id": project.pk, "key": k} for k in keys], key=("project_id", "key"))


def survivors(project: models.Project, members: list[Member]) -> list[Member]:
    if not project.tombstone_set.exists():
        return members
    keys = [_keys(member) for member in members]
    found = bulk.present(project.tombstone_set.all(), "key", set().union(*keys))
    return [member for member, own in zip(members, keys, strict=True) if not own & found]


def _keys(member: Member) -> set[int]:
    if member.call is not None:
        return {key("deleted", member.call.name, request) for request in (member.call.request_meaning, _ANY_REQUEST)}
    shared = formats.of(member.record).link_keys(member.record)
    return {key("deleted", name, request) for _, name in shared for request in (b"", _ANY_REQUEST)}
