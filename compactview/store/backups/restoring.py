"""Fills an empty store from a backup, wholly or not at all."""

from collections.abc import Callable, Iterator
from typing import IO, Any

from django.core.management.color import no_style
from django.db import connection, models
from django.db.migrations.executor import MigrationExecutor

from compactview.history.values import Json
from compactview.sources.files.limits import MIB
from compactview.store.backups import format
from compactview.store.backups.format import BadBackup
from compactview.store.backups.tables import SESSIONS, Table, fields, tables, unsquashed_loader
from compactview.store.database import bulk
from compactview.store.database.upgrading import (
    MigrationKey,
    applied_migrations,
    changing_schema,
    first_unknown,
    refuse_newer,
    schema_transaction,
    upgrade,
)

# Rows in these tables do not count as data when a store has to be empty.
_INCIDENTAL = ("django_content_type", "auth_permission", SESSIONS, "axes_")
_BATCH_ROWS, _BATCH_BYTES = 2000, 8 * MIB


def restore(file: IO[bytes], progress: Callable[[str], None] = lambda table: None) -> Json:
    """Loads the backup, migrates the store to this release, and returns the backup's head."""
    head = format.verified_head(file)
    migrations = [(app, name) for app, name in head["migrations"]]
    if first_unknown(migrations):
        raise BadBackup(f"it was written by a newer compactview ({head['release']}). Upgrade to restore it")
    with changing_schema(), schema_transaction():
        refuse_newer()
        _require_empty(tables(applied_migrations()))
        _migrate_to(set(migrations))
        wanted = tables(migrations)
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                # A migration that adds a foreign key has it checked at once for the rest of the transaction.
                cursor.execute("SET CONSTRAINTS ALL DEFERRED")
            for name in wanted:
                cursor.execute(f"DELETE FROM {connection.ops.quote_name(name)}")
            _load(format.read(file), wanted, progress)
            connection.check_constraints()
            for statement in connection.ops.sequence_reset_sql(no_style(), list(wanted.values())):
                cursor.execute(statement)
    upgrade()
    return head


def _require_empty(present: dict[str, Table]) -> None:
    if present and connection.vendor == "postgresql":
        # A server may be running. On SQLite the transaction already keeps its writes out.
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK {', '.join(map(connection.ops.quote_name, present))} IN EXCLUSIVE MODE")
    if any(table._base_manager.exists() for name, table in present.items() if not name.startswith(_INCIDENTAL)):
        raise BadBackup("the store is not empty. Point COMPACTVIEW_HOME or COMPACTVIEW_DATABASE_URL at a new one")


def _migrate_to(wanted: set[MigrationKey]) -> None:
    """Migrates to exactly this set. That can mean going backwards, if this release made the empty store."""
    for backwards in (True, False):
        executor = MigrationExecutor(connection)
        executor.loader = unsquashed_loader(connection)
        applied = set(executor.loader.applied_migrations)
        due = applied - wanted if backwards else wanted - applied
        everything = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
        plan = [(step, backwards) for step, _ in everything if (step.app_label, step.name) in due]
        if plan:
            executor.migrate([], plan[::-1] if backwards else plan)


def _load(values: Iterator[Any], wanted: dict[str, Table], progress: Callable[[str], None]) -> None:
    next(values)
    heading = next(values, None)
    while heading:
        table = wanted.get(heading["table"])
        if table is None or set(heading["columns"]) != set(fields(table)):
            raise BadBackup(f"its table {heading['table']} does not match the migrations that it names")
        progress(heading["table"])
        heading = _load_table(values, table, heading["columns"])


def _load_table(values: Iterator[Any], table: Table, columns: list[str]) -> Json | None:
    """Inserts rows up to the next table's heading, and returns that heading, or None at the end."""
    plain = models.IntegerField | models.CharField | models.TextField | models.BooleanField
    parsers = {column: field.to_python for column, field in fields(table).items() if not isinstance(field, plain)}
    rows: list[bulk.Row] = []
    size = 0
    while isinstance(value := next(values, None), list):
        rows.append(row := dict(zip(columns, value, strict=True)))
        size += sum(len(item) for item in value if isinstance(item, str))
        for column, parse in parsers.items():
            row[column] = parse(row[column])
        if len(rows) >= _BATCH_ROWS or size >= _BATCH_BYTES:
            bulk.insert(table, rows)
            rows, size = [], 0
    bulk.insert(table, rows)
    return value
