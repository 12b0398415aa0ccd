"""Brings the records that an earlier release stored up to date, from their own remainders."""

from django.db.models import QuerySet

from compactview.history.records import Record
from compactview.sources import formats
from compactview.store import models
from compactview.store.archive import archiving
from compactview.store.archive.loading import Loader


def current_records(project: models.Project, stored: QuerySet[models.Record]) -> list[Record]:
    """Loads the records, and first rewrites those that are outdated. The caller holds the project's write lock."""
    loader = Loader(project)
    records = loader.records(stored)
    outdated = [record.sequence for record in records if formats.of(record).is_outdated(record)]
    # One at a time, since a remainder can be megabytes long.
    for row in (project.record_set.filter(pk=pk) for pk in outdated):
        for record in loader.records(row, whole=True):
            upgraded = formats.of(record).upgraded(record)
            archiving.save_messages(project, set(upgraded.messages) - set(record.messages))
            columns = archiving.record_row(project, upgraded)
            row.update(envelope=columns["envelope"], messages=columns["messages"])
    return loader.records(stored) if outdated else records
