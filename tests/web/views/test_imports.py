import io
import re
import zipfile

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile

from compactview.sources.files.paths import inputs
from compactview.sources.reading import summary
from compactview.store.derive.pending import Analyst
from compactview.store.ingest.importing import Importer
from compactview.store.models import Conversation, ImportedFile, Project
from compactview.store.purge.deleting import delete_conversation
from tests.builders import Client, log, store
from tests.transcripts import Session


def upload(client, data):
    return client.post("/imports/upload/", {"files": SimpleUploadedFile("log.jsonl", data)}, follow=True).text


def test_a_second_upload_adds_nothing(client):
    data = log(Client().talk(2).records)
    assert "2 new calls" in upload(client, data)
    assert "0 new calls, 2 already known" in upload(client, data)


def test_a_file_that_is_no_log_is_explained(client):
    assert "No call could be read. log.jsonl was refused (not a log)." in upload(client, b"Dear diary")
    assert ImportedFile.objects.get().problems


def test_an_uploaded_key_is_in_no_row(client):
    headers = {"x-api-key": "dummy-key"}
    assert "1 new call" in upload(client, log(Client(headers=headers, request_headers=headers).talk(1).records))
    for model in apps.get_app_config("store").get_models():
        assert "dummy-key" not in repr(list(model.objects.values_list()))


def test_the_samples_load_and_go(client):
    assert "is synthetic" in client.post("/imports/samples/", follow=True).text
    client.post(f"/projects/{Project.objects.get().pk}/delete/")
    assert not Conversation.objects.exists()


def test_the_banner_names_a_refused_file_and_a_torn_line(client):
    files = {"torn.jsonl": log(Client().talk(2).records)[:-40], "photo.png": b"\x89PNG\r\n\x1a\n\0\n{\xff\n"}
    sent = [SimpleUploadedFile(name, data) for name, data in files.items()]

    (banner,) = client.post("/imports/upload/", {"files": sent}, follow=True).context["messages"]

    assert banner.level_tag == "warning"
    assert banner.message == (
        "Read 2 files: 1 new call, 0 already known. torn.jsonl was read in part (line 2: the record is cut short). "
        "photo.png was refused (not a log)."
    )


@pytest.mark.parametrize("zipped", [False, True])
def test_a_file_links_to_its_conversations(client, zipped):
    store(Client().talk(1).records, "other.jsonl")
    data = log([*Client().talk(2).records, *Client().talk(3).records])
    if zipped:
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("inner.jsonl", data)
        data = packed.getvalue()
    upload(client, data)
    Analyst().settle()

    address = re.search(r'href="([^"]*)">Open 2 conversations', client.get("/imports/").text)[1]

    assert sorted(found.calls for found in client.get(address).context["page"]) == [2, 3]


def test_a_deleted_conversation_is_not_called_known(client):
    data = log([*Client().talk(2).records, *Client().talk(3).records])
    upload(client, data)
    Analyst().settle()
    delete_conversation(Conversation.objects.get(calls=3))

    assert "0 new calls, 2 already known, 3 left out because their conversation was deleted" in upload(client, data)


def test_nor_is_it_when_its_file_is_unchanged(tmp_path):
    (tmp_path / "session.jsonl").write_bytes(log(lines := Session().talk(2).lines))
    (source,) = inputs([tmp_path])
    Importer().read_path(source)
    Analyst().settle()
    delete_conversation(Conversation.objects.get())

    for _ in range(2):
        assert summary([Importer().read_path(source)]).endswith(
            f"0 new lines, {len(lines)} left out because their conversation was deleted"
        )


def test_the_files_with_problems_can_be_listed_alone(client):
    assert "1, none with a problem" in upload(client, log(Client().talk(1).records))
    assert "With problems 1" in upload(client, b"Dear diary")

    assert [file.format for file in client.get("/imports/?having=problems").context["page"]] == [""]
