"""The sample project."""

import io

from django.utils import timezone

from compactview import samples
from compactview.history.values import encode
from compactview.store.ingest.importing import Importer
from compactview.store.models import ImportedFile, Project
from compactview.store.removal.deleting import delete_project


class NameTaken(Exception):
    def __init__(self) -> None:
        super().__init__(f"the samples need the project name {samples.PROJECT!r}, and it holds other data")


def load_samples() -> ImportedFile:
    """Replaces any earlier samples, so that they always end today."""
    for project in Project.objects.filter(name=samples.PROJECT):
        if not project.synthetic:
            raise NameTaken
        delete_project(project)
    Project.objects.create(name=samples.PROJECT, synthetic=True)
    log = b"".join(encode(exchange) + b"\n" for exchange in samples.exchanges(timezone.now()))
    return Importer().read(io.BytesIO(log), ImportedFile(name="samples.jsonl", size=len(log)))
