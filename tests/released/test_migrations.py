import hashlib
import sqlite3
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest
from django.db.migrations.loader import MigrationLoader

from compactview.store.backups.tables import unsquashed_loader
from tests.cli.running import Command

RELEASED = {
    "compactview.store.migrations.0001_initial": "734038bbfbe19c54ba4ba8f9f234c66832f1f1ed34f6354421e8f2a42fd6b333",
    "compactview.store.accounts.migrations.0001_initial": "64fdee74330648879e052eda0e22570bba0ea26a220c1fb30351f4db803bc249",  # noqa: E501
}


@pytest.mark.parametrize("module", RELEASED)
def test_a_released_migration_is_unchanged_and_can_be_imported(module):
    """The store's first one names `compactview.store.models.derived.PositionsField`, so that path has to stay."""
    source = Path(import_module(module).__file__).read_text(encoding="utf-8")
    assert hashlib.sha256(source.encode()).hexdigest() == RELEASED[module]


def test_a_new_store_gets_the_tables_of_an_upgraded_one():
    def described(loader):
        models = loader.project_state().models
        return {
            key: ({name: field.deconstruct()[1:] for name, field in model.fields.items()}, model.options)
            for key, model in models.items()
        }

    assert described(MigrationLoader(None)) == described(unsquashed_loader(None))


@pytest.mark.slow
def test_manage_py_migrates_its_own_store_and_refuses_a_newer_one(tmp_path):
    manage = Command(tmp_path)
    manage("report")
    manage.program = [str(Path(__file__).parents[2] / "manage.py")]
    manage.environment["DJANGO_SETTINGS_MODULE"] = "compactview.settings"
    manage("migrate")
    with closing(sqlite3.connect(manage.home / "compactview.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('store', '9001_x', '2030-01-01')")
    assert "written by a newer compactview" in manage("migrate", status=2).stderr
