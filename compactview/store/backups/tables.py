"""The tables of a store, as a set of migrations leaves them."""

from collections.abc import Iterable
from typing import Any

from django.db import models
from django.db.migrations.loader import MigrationLoader

from compactview.store.database.upgrading import MigrationKey

Table = type[models.Model]

# A session lets its holder in, and signing in again costs little.
SESSIONS = "django_session"


def tables(migrations: Iterable[MigrationKey]) -> dict[str, Table]:
    loader = MigrationLoader(None)
    state = loader.graph.make_state([key for key in migrations if key in loader.graph.nodes], real_apps=set())
    found = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in found if model._meta.managed and not model._meta.proxy}


def fields(table: Table) -> dict[str, "models.Field[Any, Any]"]:
    """By column."""
    return {str(field.column): field for field in table._meta.local_fields if not field.generated}
