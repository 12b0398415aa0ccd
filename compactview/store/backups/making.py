"""Writes a backup of one moment, while others go on reading and writing."""

from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import IO

from django.db import models
from django.utils import timezone

from compactview.store.backups import format
from compactview.store.backups.tables import SESSIONS, Table, fields, tables
from compactview.store.database.snapshots import snapshot
from compactview.store.database.upgrading import applied_migrations, refuse_newer

# How many rows are held at once. One with a binary column can be a whole attachment.
_ROWS, _BINARY_ROWS = 1000, 50


def back_up(file: IO[bytes], progress: Callable[[str], None] = lambda table: None) -> None:
    with snapshot():
        refuse_newer()
        if not (migrations := applied_migrations()):
            raise format.BadBackup("there is no store here. Check COMPACTVIEW_HOME and COMPACTVIEW_DATABASE_URL")
        head = {"release": version("compactview"), "made_at": timezone.now(), "migrations": migrations}
        format.write(file, head, _values(tables(migrations), progress))


def _values(found: dict[str, Table], progress: Callable[[str], None]) -> Iterator[object]:
    for name, table in found.items():
        if name != SESSIONS:
            progress(name)
            columns = fields(table)
            yield {"table": name, "columns": list(columns)}
            rows = table._base_manager.order_by("pk").values_list(*(field.attname for field in columns.values()))
            is_binary = any(isinstance(field, models.BinaryField) for field in columns.values())
            yield from rows.iterator(_BINARY_ROWS if is_binary else _ROWS)
