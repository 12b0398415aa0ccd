"""The tables of a store, as a set of migrations leaves them."""

from collections.abc import Iterable
from typing import Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader

from compactview.store.database.upgrading import MigrationKey

Table = type[models.Model]

# Backups leave this table out, since anyone who read a session from one could sign in with it.
SESSIONS = "django_session"


def unsquashed_loader(database: BaseDatabaseWrapper | None) -> MigrationLoader:
    """Loads the original migrations, since a backup may stand between two that a squashed one replaces."""
    loader = MigrationLoader(database, replace_migrations=False)
    for key, squashed in loader.replacements.items():
        loader.graph.remove_replacement_node(key, squashed.replaces)
    return loader


def tables(migrations: Iterable[MigrationKey]) -> dict[str, Table]:
    loader = unsquashed_loader(None)
    state = loader.graph.make_state([key for key in migrations if key in loader.graph.nodes], real_apps=set())
    found = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in found if model._meta.managed and not model._meta.proxy}


def fields(table: Table) -> dict[str, "models.Field[Any, Any]"]:
    """Returns the stored fields of a table by their column names."""
    return {str(field.column): field for field in table._meta.local_fields if not field.generated}
