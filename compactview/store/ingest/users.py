"""Applies `import --user` to records that are already in the archive."""

from collections import defaultdict
from collections.abc import Sequence

from compactview.analysis.linking.link_keys import key
from compactview.history.records import Record
from compactview.history.text import clean
from compactview.sources import formats
from compactview.store import models
from compactview.store.database import bulk
from compactview.store.derive import pending
from compactview.store.projects.names import writing_to
from compactview.store.purge.eraser import Eraser


def assign(records: Sequence[Record], user: str) -> None:
    by_project: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        by_project[record.project].append(record)
    for name, own in by_project.items():
        with writing_to(name) as project:
            # The user's name may be a text that was erased from this project, and must not come back.
            _assign(project, own, Eraser(models.ErasedText.fingerprints(project=project)).value(clean(user)))


def _assign(project: models.Project, records: list[Record], user: str) -> None:
    others = project.record_set.exclude(user=user)
    found = set(bulk.among(others, "key", [record.key for record in records], "id", "record_group", "file"))
    # A file that has grown is split into records with other keys, so its earlier records are found by their session.
    sessions = {key("session", session) for record in records if (session := formats.of(record).session(record))}
    groups = {group for (group,) in bulk.among(project.link_set.all(), "key", sessions, "record_group")}
    chunks = others.exclude(format__in=[format.name for format in formats.record_formats() if format.is_one_call])
    found.update(bulk.among(chunks, "record_group", groups, "id", "record_group", "file"))
    for rows in bulk.chunks(found):
        ids, record_groups, files = map(set, zip(*rows, strict=True))
        project.record_set.filter(pk__in=ids).update(user=user)
        pending.analyse_again(project.recordgroup_set.filter(pk__in=record_groups))
        # An import under the earlier user must not pass over these files as unchanged.
        project.files.filter(name__in=files | {clean(records[0].origin.file)}, finished=True).update(fingerprint="")
