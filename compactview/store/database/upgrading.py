"""Makes a store of any earlier release ready for this one, and refuses one of a later release.

A current store is told by the names of its migrations, without loading them or Django's machinery for them.
"""

import pkgutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import OperationalError, connection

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
        if _on_disk() - set(applied_migrations()):
            _migrate()
    notice_upgrade()


def add_missing_apps() -> None:
    """To a current store that only `import` has opened so far."""
    own = {migration for migration in _on_disk() if migration[0] == "store"}
    if set(applied_migrations()) == own:
        _migrate()


def _migrate() -> None:
    from compactview.store.database.migrating import migrate

    migrate()


def refuse_newer() -> None:
    applied = applied_migrations()
    if not apps.is_installed("compactview.store.accounts"):
        applied = [migration for migration in applied if migration[0] == "store"]
    if migration := first_unknown(applied):
        raise NewerStore(migration)


def applied_migrations() -> list[MigrationKey]:
    if "django_migrations" not in connection.introspection.table_names():
        return []
    with connection.cursor() as cursor:
        cursor.execute("SELECT DISTINCT app, name FROM django_migrations")
        return sorted(cursor.fetchall())


def first_unknown(migrations: Iterable[MigrationKey]) -> str | None:
    return next((".".join(each) for each in migrations if each not in _on_disk() and each not in _squashed()), None)


@cache
def _on_disk() -> set[MigrationKey]:
    found: set[MigrationKey] = set()
    for app in apps.get_app_configs():
        if package := find_spec(settings.MIGRATION_MODULES.get(app.label) or f"{app.name}.migrations"):
            found |= {(app.label, module.name) for module in pkgutil.iter_modules(package.submodule_search_locations)}
    return found


@cache
def _squashed() -> set[MigrationKey]:
    from django.db.migrations.loader import MigrationLoader

    return {replaced for each in MigrationLoader(None).disk_migrations.values() for replaced in each.replaces}


@contextmanager
def changing_schema() -> Iterator[None]:
    """One process at a time. Either lock ends with the process that holds it."""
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
