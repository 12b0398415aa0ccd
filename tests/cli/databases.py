"""Commands with a new database each, and as other releases, whose migrations differ."""

import os
import secrets
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from compactview.store import migrations
from tests.cli.running import Command

CLUSTER = os.environ.get("TEST_DATABASE_URL")
on_postgresql = pytest.mark.skipif(not CLUSTER, reason="needs TEST_DATABASE_URL")
KINDS = ["sqlite", pytest.param("postgresql", marks=on_postgresql)]


def sql(url, statement, *parameters):
    import psycopg

    with psycopg.connect(url, autocommit=True) as database:
        cursor = database.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


class Stores:
    def __init__(self, folder):
        self.folder = folder
        self.databases = []

    def new(self, kind):
        command, name = Command(self.folder), f"compactview_test_{secrets.token_hex(6)}"
        command.home = self.folder / f".{name}"
        if kind == "postgresql":
            sql(CLUSTER, f"CREATE DATABASE {name}")
            self.databases.append(name)
            command.url = urlsplit(CLUSTER)._replace(path=f"/{name}").geturl()
            command.environment["COMPACTVIEW_DATABASE_URL"] = command.url
        return command

    def close(self):
        for name in self.databases:
            sql(CLUSTER, f"DROP DATABASE {name} WITH (FORCE)")


def as_release(command, *steps):
    """The command on the same store, with one more migration for each list of operations."""
    package = f"release_{len(steps)}"
    folder = shutil.copytree(
        Path(migrations.__file__).parent, command.folder / f".{package}" / package, dirs_exist_ok=True
    )
    last = max(path.stem for path in Path(migrations.__file__).parent.glob("0*.py"))
    for number, operations in enumerate(steps, 9001):
        (folder / f"{number}_step.py").write_text(
            "from django.db import migrations, models\n"
            "class Migration(migrations.Migration):\n"
            f"    dependencies = [('store', '{last}')]\n"
            f"    operations = [{operations}]\n"
        )
        last = f"{number}_step"
    other = Command(command.folder)
    other.home, other.environment = command.home, command.environment
    other.program = [
        "-c",
        f"import sys; sys.path.append({str(folder.parent)!r})\n"
        f"from compactview import settings; settings.MIGRATION_MODULES = {{'store': {package!r}}}\n"
        "import compactview.__main__",
    ]
    return other
