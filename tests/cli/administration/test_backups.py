import stat

import pytest

from tests.cli.databases import KINDS, as_release, on_postgresql
from tests.cli.running import call, failed_compaction

EARLIER = "migrations.RenameField('project', 'name', 'title'), migrations.RenameModel('Pin', 'Peg')"
LATER = (
    "migrations.RenameField('project', 'title', 'name'), migrations.RenameModel('Peg', 'Pin'),"
    "migrations.AddField('record', 'extra', models.IntegerField(null=True)),"
    "migrations.RunSQL('UPDATE store_project SET name = upper(name)', migrations.RunSQL.noop)"
)


def filled(command):
    command("import", command.write("a.jsonl", call() + failed_compaction() + "{oops\n"))
    return command


def test_a_backup_is_private_and_replaces_only_a_backup(store):
    filled(store)("backup", "store.backup")
    store("backup", "store.backup")
    assert stat.S_IMODE((store.folder / "store.backup").stat().st_mode) == 0o600
    assert "is not a backup" in store("backup", "a.jsonl", status=2).stderr
    assert "cannot be written" in store("backup", "missing/store.backup", status=2).stderr
    assert "not empty" in store("restore", "store.backup", status=2).stderr
    assert "not a compactview backup" in store("restore", "a.jsonl", status=2).stderr
    assert {path.name for path in store.folder.iterdir()} == {".home", "a.jsonl", "store.backup"}


def test_a_folder_without_a_store_gives_no_backup(cli):
    assert "no store here" in cli("backup", "store.backup", status=2).stderr
    assert [path.name for path in cli.folder.iterdir()] == [".home"]


def test_a_backup_can_go_to_standard_output(store, stores):
    with (store.folder / "piped").open("wb") as file, filled(store).start("backup", "-", stdout=file) as process:
        assert process.wait(120) == 0
    assert "Restored 1 project and 2 conversations" in stores.new("sqlite")("restore", "piped").stderr


@on_postgresql
def test_a_store_moves_to_postgresql_and_back(store, stores):
    filled(store)("admin", "boss", "--password-stdin", stdin="correct horse battery\n")
    report, accounts = store.json("report"), store("manage", "dumpdata", "auth.user").stdout
    for target in (stores.new("postgresql"), stores.new("sqlite")):
        store("backup", "store.backup")
        target("restore", "store.backup")
        assert (target.json("report"), target("manage", "dumpdata", "auth.user").stdout) == (report, accounts)
        store = target


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("migrated", [False, True], ids=["new", "migrated"])
def test_a_backup_restores_in_a_later_release_whose_schema_differs(store, stores, kind, migrated):
    report = filled(store).json("report")
    earlier = as_release(store, EARLIER)
    earlier("manage", "migrate")
    earlier("backup", "store.backup")
    later = as_release(stores.new(kind), EARLIER, LATER)
    if migrated:
        later("report")
    later("restore", "store.backup")
    report["conversations"] = [found | {"project": "DEFAULT"} for found in report["conversations"]]
    assert later.json("report") == report


def test_a_later_release_backs_up_without_upgrading(store, stores):
    as_release(filled(store), EARLIER)("backup", "store.backup")
    target = stores.new("sqlite")
    target("restore", "store.backup")
    assert target.json("report") == store.json("report")
