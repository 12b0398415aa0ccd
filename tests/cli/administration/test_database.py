import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from compactview import samples
from tests.cli.running import Command, call, failed_compaction


def test_an_export_restores_the_same_report(store, tmp_path_factory):
    log = "".join(json.dumps(exchange) + "\n" for exchange in samples.exchanges(datetime(2026, 6, 1, tzinfo=UTC)))
    store("import", store.write("month.jsonl", log))
    other = Command(tmp_path_factory.mktemp("other"))
    other("import", "-", stdin=store("export").stdout)
    report = store.json("report")
    assert report["totals"]["calls"] == log.count("\n")
    assert other.json("report") == report


def test_one_conversation_is_exported_as_it_came_in(command):
    command("import", "-", stdin=call("a") + call("b"))
    second = command.json("report")["conversations"][1]["id"]
    marker, record = map(json.loads, command("export", "--conversation", second).stdout.splitlines())
    assert marker == {"compactview_export": 1, "project": "default", "user": "", "file": "standard input", "line": 2}
    assert record == json.loads(call("b"))


@pytest.mark.parametrize("id", ["absent", os.fsdecode(b"\xff")], ids=["plain", "undecodable"])
def test_exporting_an_unknown_conversation_exits_with_2(command, id):
    assert "no conversation has the id" in command("export", "--conversation", id, status=2).stderr


def test_rebuild_restores_derived_rows(store):
    store("import", "-", stdin=failed_compaction())
    report = store.json("report")
    with closing(sqlite3.connect(store.home / "compactview.sqlite3")) as database, database:
        assert database.execute("DELETE FROM store_finding").rowcount == 1
    assert store("rebuild").stderr == "Rebuilt 1 conversation.\n"
    assert store.json("report") == report


def test_manage_hands_its_options_to_django_and_ignores_foreign_settings(store):
    store.environment["DJANGO_SETTINGS_MODULE"] = "another_site.settings"
    assert "[X]  store.0001_" in store("manage", "showmigrations", "--plan").stdout
    assert "showmigrations" in store("manage", "--help").stdout


def test_a_data_folder_that_is_a_file_is_named(cli):
    cli.home.write_text("")
    assert f"the data folder {cli.home} cannot be used" in cli("report", status=2).stderr


def test_a_damaged_database_is_named_and_left_alone(cli):
    name = cli.write(".home/compactview.sqlite3", "Not a database. " * 100)
    assert "the database failed" in cli("report", status=2).stderr
    assert (cli.folder / name).read_text() == "Not a database. " * 100


def test_a_database_url_of_another_kind_is_refused(cli):
    cli.environment["COMPACTVIEW_DATABASE_URL"] = "sqlite:///other.db"
    assert "must start with postgresql://" in cli("report", status=2).stderr
