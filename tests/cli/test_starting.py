"""What a command loads and creates before it does any work."""

import sqlite3
from contextlib import closing

import pytest

from tests.cli.databases import KINDS
from tests.cli.running import call


def modules_of(command, *arguments):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import compactview.__main__"
    command.program = ["-c", script]
    return set(command(*arguments).stdout.split())


def schema(command):
    with closing(sqlite3.connect(command.home / "compactview.sqlite3")) as database:
        rows = database.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL")
        # The order of a table's columns means nothing.
        return {name: sorted(sql.removesuffix(")").split(", ")) for name, sql in rows}


def test_check_loads_prices_but_neither_django_nor_the_sdk(cli):
    loaded = modules_of(cli, "check", cli.write("a.jsonl", call()))
    assert "genai_prices.data" in loaded
    assert not loaded & {"django", "anthropic", "plotly"}


def test_an_import_of_nothing_new_loads_neither_prices_nor_charts(store):
    store("import", log := store.write("a.jsonl", call()))
    loaded = modules_of(store, "import", log)
    assert "compactview.store.ingest.importing" in loaded
    assert not loaded & {"genai_prices", "plotly", "anthropic", "ninja", "httpx2"}


def test_a_store_that_only_import_has_opened_needs_no_migration(cli):
    cli("import", cli.write("a.jsonl", call()))
    assert {"auth_user", "accounts_token", "django_session"} <= set(schema(cli))
    script = "print(User.objects.count(), Membership.objects.count(), Call.objects.count())"
    assert cli("manage", "shell", "--verbosity", "0", "-c", script).stdout == "0 0 1\n"


@pytest.mark.parametrize("kind", KINDS)
def test_a_store_that_only_import_has_opened_is_backed_up_and_restored(cli, stores, kind):
    cli("import", cli.write("a.jsonl", call()))
    cli("backup", "store.backup")
    restored = stores.new(kind)
    restored("report")
    restored("restore", "store.backup")
    assert restored.json("report") == cli.json("report")
