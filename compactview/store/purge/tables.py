"""Erases texts from the rows of a project. Tables are found through Django, so a new one needs no entry here."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.db import IntegrityError, transaction
from django.db.models import CharField, JSONField, Model, QuerySet, TextField

from compactview.store import models
from compactview.store.archive.packing import pack, unpack
from compactview.store.database import bulk
from compactview.store.purge.eraser import Eraser

# The columns that hold packed JSON.
_PACKED: dict[type[Model], tuple[str, ...]] = {models.Blob: ("data",), models.Record: ("envelope", "remainder")}
# Conversations are derived again, with all the tables below them. The others hold nothing that was recorded, and a
# project's admin must neither rewrite the audit log nor use the count to guess at a webhook's address.
_SKIPPED = (models.Conversation, models.AuditEntry, models.ErasedText, models.FormerName, models.Webhook)
# Shorter columns hold ids and codes.
_FREE_TEXT_LENGTH = 100
_ROWS_IN_MEMORY = 50

# The new values of a row, by column.
Changes = dict[str, Any]


def changes(project: models.Project, eraser: Eraser) -> dict[type[Model], dict[Any, Changes]]:
    """Returns the changes that erasing would make, by table and primary key. It writes nothing."""
    found = {rows.model: dict(_changed_rows(rows, eraser)) for rows in _project_rows(project)}
    return {model: rows for model, rows in found.items() if rows}


def write(changed: dict[type[Model], dict[Any, Changes]]) -> None:
    for model, rows in changed.items():
        for pk, columns in rows.items():
            row = model._default_manager.filter(pk=pk)
            try:
                with transaction.atomic():
                    row.update(**columns)
            except IntegrityError:
                # It now equals another row, as two pins do that differed only in how they spelled the text.
                row.delete()


def erase_from_unfiled_imports(eraser: Eraser) -> None:
    """A file without a readable line belongs to no project, but its name and problems are stored."""
    write({models.ImportedFile: dict(_changed_rows(models.ImportedFile.objects.filter(projects=None), eraser))})


def row_changes(row: Model, eraser: Eraser) -> Changes:
    changed: Changes = {}
    for field in _text_fields(type(row)):
        value = getattr(row, field.name)
        if (erased := eraser.value(value)) is not value:
            changed[field.name] = erased[: field.max_length] if field.max_length else erased
    for name in _PACKED.get(type(row), ()):
        data = unpack(getattr(row, name))
        if (erased := eraser.encoded(data)) is not data:
            changed[name] = pack(erased)
    return changed


def _project_rows(project: models.Project) -> Iterator[QuerySet[Any]]:
    yield project.files.all()
    for model in apps.get_app_config("store").get_models():
        belongs = any(field.name == "project" for field in model._meta.fields)
        if belongs and model not in _SKIPPED and (model in _PACKED or _text_fields(model)):
            yield model._default_manager.filter(project=project)


def _changed_rows(rows: QuerySet[Any], eraser: Eraser) -> Iterator[tuple[Any, Changes]]:
    for keys in bulk.chunks(list(rows.values_list("pk", flat=True)), _ROWS_IN_MEMORY):
        for row in rows.model._default_manager.filter(pk__in=keys):
            if changed := row_changes(row, eraser):
                yield row.pk, changed


def _text_fields(model: type[Model]) -> list[Any]:
    return [
        field
        for field in model._meta.fields
        if isinstance(field, TextField | JSONField)
        or (isinstance(field, CharField) and (field.max_length or 0) >= _FREE_TEXT_LENGTH)
    ]
