"""Compares `store.database.bulk.insert` with Django's `bulk_create`, in CPU time, on a temporary SQLite store."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial

import django

ROWS = 10_000


def cpu_seconds(write: Callable[[], object]) -> float:
    from django.db import transaction

    with transaction.atomic():
        start = time.process_time()
        write()
        seconds = time.process_time() - start
        transaction.set_rollback(True)
    return seconds


def main() -> None:
    from django.db.models import Model

    from compactview.store import models
    from compactview.store.database import bulk
    from compactview.store.database.upgrading import upgrade

    def through_orm(model: type[Model], rows: list[bulk.Row]) -> None:
        model._default_manager.bulk_create(model(**row) for row in rows)

    upgrade()
    project = models.Project.objects.create(name="benchmark")
    group = {"record_group_id": project.recordgroup_set.create(version=0).pk}
    key, data = os.urandom(16), os.urandom(500)
    record = {
        "format": "exchange",
        "file": "log.jsonl",
        "user": "",
        "envelope": data,
        "messages": key,
        "remainder": b"",
    }
    tables: dict[type[Model], bulk.Row] = {
        models.Blob: {"data": data, "attachments": b""},
        models.Node: {"parent": key, "message": key},
        models.Record: group | record,
        models.Link: group | {"offered": True},
    }
    for model, columns in tables.items():
        keys = range(ROWS) if model is models.Link else [os.urandom(16) for _ in range(ROWS)]
        rows = [{"project_id": project.pk, "key": each, **columns} for each in keys]
        raw, orm = (
            min(cpu_seconds(partial(write, model, rows)) for _ in range(3)) for write in (bulk.insert, through_orm)
        )
        print(f"{model.__name__}: bulk_create takes {orm / raw:.1f} times as long ({orm:.3f} s and {raw:.3f} s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("COMPACTVIEW_DATABASE_URL", None)
        os.environ.update(COMPACTVIEW_HOME=folder, DJANGO_SETTINGS_MODULE="compactview.settings")
        django.setup()
        main()
