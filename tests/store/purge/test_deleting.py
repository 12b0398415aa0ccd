from pathlib import Path

import pytest
from django.db import connection

from compactview.sources.exports.export import lines
from compactview.sources.files.paths import inputs
from compactview.store import models
from compactview.store.archive import exporting
from compactview.store.derive.pending import Analyst
from compactview.store.ingest.importing import Importer
from compactview.store.purge.deleting import delete_conversation, delete_project
from tests.builders import Client, archive, check, image, log, placeless, store
from tests.store.tables import filled_tables

pytestmark = pytest.mark.django_db


def private_records():
    client = Client(conversation="private")
    client.turn("The vault code is xylophone.", image())
    client.swap(client.compact())
    return client.talk(1).records


def delete_private():
    delete_conversation(models.Conversation.objects.get(label="private"))


def test_a_deleted_conversation_leaves_only_its_tombstones():
    store(private_records())
    delete_private()
    assert filled_tables() == {"Project", "Tombstone", "ImportedFile", "AuditEntry"}


def test_what_another_conversation_shares_is_kept():
    other = Client()
    other.turn("Same picture.", image())
    store(other.records)
    before = list(lines(exporting.all_records())), models.Blob.objects.count()
    store(private_records())
    delete_private()
    assert (list(lines(exporting.all_records())), models.Blob.objects.count()) == before


def test_a_conversation_of_the_same_record_group_is_kept():
    client = Client().talk(2)
    client.records[0]["conversation"], client.records[1]["conversation"] = "private", "public"
    store(client.records)
    delete_private()
    assert store(client.records) == check(client.records[1:])


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL frees deleted rows when it vacuums")
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("delete", [delete_private, lambda: delete_project(models.Project.objects.get())])
def test_no_deleted_text_stays_in_the_database_files(delete):
    def on_disk():
        database = Path(connection.settings_dict["NAME"])
        return b"".join(path.read_bytes() for path in database.parent.glob(f"{database.name}*"))

    store(private_records())
    assert b"xylophone" in on_disk()
    delete()
    assert b"xylophone" not in on_disk()


@pytest.mark.parametrize(
    "respell",
    [
        pytest.param(lambda record: record, id="the same"),
        pytest.param(lambda record: record | {"user": "another logger"}, id="other labels"),
        pytest.param(lambda record: {"response": record["response"]}, id="without requests"),
    ],
)
def test_a_deleted_conversation_does_not_come_back(respell):
    records = private_records()
    store(records)
    delete_private()
    assert store(map(respell, records))["conversations"] == []


def test_a_deleted_response_does_not_come_back_with_its_request():
    records = private_records()
    store({"response": record["response"], "conversation": "private"} for record in records)
    delete_private()
    assert store(records)["conversations"] == []


def test_a_deletion_spares_other_calls_with_the_same_response_id():
    records, other = private_records(), Client().talk(1).records
    other[0]["response"]["id"] = records[0]["response"]["id"]
    store(records)
    delete_private()
    assert store(other)["totals"]["calls"] == 1


def test_calls_not_yet_analysed_go_with_their_conversation():
    records = private_records()
    store(records[1:])
    archive(records[:1])
    delete_private()
    assert not models.Record.objects.exists()


def test_a_deleted_project_starts_afresh(tmp_path):
    records, path = private_records(), tmp_path / "log.jsonl"
    path.write_bytes(log(records))
    (source,) = inputs([path])
    Importer().read_path(source)
    Analyst().settle()
    delete_private()
    delete_project(models.Project.objects.get())
    assert filled_tables() == {"AuditEntry"}
    assert Importer().read_path(source).added == 3
    assert placeless(store(records)) == placeless(check(records))
