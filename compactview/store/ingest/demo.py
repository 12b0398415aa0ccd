"""Loads and removes the samples. Their project can also hold real records, which neither step touches."""

import io

from django.db.models import QuerySet
from django.utils import timezone

from compactview import samples
from compactview.history.values import encode
from compactview.sources import formats
from compactview.sources.calls import read_calls
from compactview.store import audit, models
from compactview.store.annotations import triage
from compactview.store.archive.loading import Loader
from compactview.store.database import bulk
from compactview.store.database.locks import writing
from compactview.store.derive import pending
from compactview.store.derive.tags import pack
from compactview.store.ingest.importing import Importer
from compactview.store.models.archive import SAMPLE_FILE, SAMPLE_TAG
from compactview.store.purge import deleting


class NameTaken(Exception):
    def __init__(self) -> None:
        super().__init__(f"the samples need the project name {samples.PROJECT!r}, and it holds other data")


def load_samples() -> None:
    """Earlier samples are replaced by ones that end today, unless somebody has worked on them."""
    with writing(samples.PROJECT):
        project = models.Project.objects.get_or_create(name=samples.PROJECT, defaults={"synthetic": True})[0]
        if not project.synthetic:
            raise NameTaken
        scripted = _scripted_records(project)
        # Marks, trials and tombstones name calls by id, and the id of a failed call depends on its time.
        additions = (project.mark_set, project.trial_set, project.tombstone_set)
        if _has_other_records(project, scripted) or any(rows.exists() for rows in additions):
            return
        _delete_records(project, scripted)
        log = b"".join(encode(exchange) + b"\n" for exchange in samples.exchanges(timezone.now()))
        Importer().read(io.BytesIO(log), models.ImportedFile(name=SAMPLE_FILE, size=len(log)))


def work_on_samples() -> tuple[QuerySet[models.Mark], QuerySet[models.Trial]]:
    """Returns the marks and the trials that people have added to the samples."""
    projects = models.Project.objects.filter(name=samples.PROJECT, synthetic=True)
    calls = models.Call.objects.filter(models.Call.is_scripted(), conversation__project__in=projects)
    return triage.marks_in(calls), models.Trial.objects.filter(project__in=projects, call__in=calls)


def remove_samples(by: str = "") -> None:
    """Deletes the samples with their marks and trials, and their project too if it holds nothing else."""
    with writing(samples.PROJECT):
        for project in models.Project.objects.filter(name=samples.PROJECT, synthetic=True):
            scripted = _scripted_records(project)
            if not _has_other_records(project, scripted):
                deleting.delete_project(project, by)
                continue
            for rows in work_on_samples():
                rows.delete()
            _delete_records(project, scripted)
            models.Project.objects.filter(pk=project.pk).update(synthetic=False)
            audit.record(project, by, "Removed the samples.")


def _scripted_records(project: models.Project) -> list[int]:
    """Returns the ids of the samples' records. It reads the archive, since real calls may still await analysis."""
    # A record that holds calls without their text no longer names the file that they came from.
    textless = [format.name for format in formats.record_formats() if not format.holds_text]
    candidates = project.record_set.filter(file=SAMPLE_FILE) | project.record_set.filter(format__in=textless)
    scripted = []
    for record in Loader(project).records(candidates, histories=False):
        calls = read_calls([record])
        if calls and all(c.origin.file == SAMPLE_FILE and SAMPLE_TAG in pack(c.tags).split("\n") for c in calls):
            scripted.append(record.sequence)
    return scripted


def _has_other_records(project: models.Project, scripted: list[int]) -> bool:
    return project.record_set.count() > len(scripted)


def _delete_records(project: models.Project, ids: list[int]) -> None:
    record_groups = {
        record_group for (record_group,) in bulk.among(project.record_set.all(), "id", ids, "record_group_id")
    }
    touched = project.recordgroup_set.filter(pk__in=record_groups)
    models.Conversation.objects.filter(record_group__in=touched).delete()
    bulk.delete(models.Record, ids)
    touched.filter(record=None).delete()
    # A real call can continue a sample. What is left of its record group is analysed again.
    pending.mark_outdated(touched)
    # The samples were the project's first file. A later one of that name is somebody's own.
    if file := project.files.filter(name=SAMPLE_FILE).order_by("pk").first():
        file.delete()
    deleting.delete_unused_messages(project)
    project.count_write()
