"""Makes a store of any earlier release ready for this one, and refuses one of a later release."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from django.core.management import call_command
from django.db import Error as DatabaseError
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from compactview.analysis.linking.link_keys import key
from compactview.capture.files import locked, open_private
from compactview.store.derive.pending import notice_upgrade

# An app's label and a migration's name.
MigrationKey = tuple[str, str]


class NewerStore(Exception):
    def __init__(self, migration: str) -> None:
        super().__init__(
            f"the store was written by a newer compactview: this one does not know its migration {migration}. "
            "Upgrade compactview here, or restore a backup from before the upgrade into an empty store"
        )


def upgrade() -> None:
    with changing_schema():
        refuse_newer()
        executor = MigrationExecutor(connection)
        # Even with nothing to apply, `migrate` would rebuild every model and check every permission.
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            with schema_transaction():
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    notice_upgrade()


def refuse_newer() -> None:
    if migration := first_unknown(applied_migrations()):
        raise NewerStore(migration)


def applied_migrations() -> list[MigrationKey]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def first_unknown(migrations: Iterable[MigrationKey]) -> str | None:
    return next((".".join(each) for each in migrations if each not in _known_migrations()), None)


@cache
def _known_migrations() -> set[MigrationKey]:
    """Returns this release's migrations, and those that they replace by squashing."""
    on_disk = MigrationLoader(None).disk_migrations
    return {*on_disk, *(replaced for migration in on_disk.values() for replaced in migration.replaces)}


@contextmanager
def schema_transaction() -> Iterator[None]:
    """Django commits a migration before it records it, so a process killed in between would leave a broken store."""
    # SQLite changes its schema within a transaction only if its checks were switched off before that began.
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


@contextmanager
def changing_schema() -> Iterator[None]:
    """Lets one process at a time migrate. On both databases the lock is released if its process dies."""
    if connection.vendor == "postgresql":
        _advise("pg_advisory_lock")
        try:
            yield
        finally:
            with suppress(DatabaseError):
                _advise("pg_advisory_unlock")
        return
    # Taken before connecting: two that switch a new file to write-ahead logging at once do not wait for each other.
    path = Path(f"{connection.settings_dict['NAME']}-lock")
    try:
        file = open_private(path, "a")
    except OSError as error:
        raise OperationalError(f"{path} cannot be written: {error.strerror}") from None
    with file, locked(file):
        yield


def _advise(function: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [key("schema", "")])
