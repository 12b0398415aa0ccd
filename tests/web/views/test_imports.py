from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile

from compactview.store.models import Conversation, ImportedFile, Project
from tests.builders import Client, log


def upload(client, data):
    return client.post("/imports/upload/", {"files": SimpleUploadedFile("log.jsonl", data)}, follow=True).text


def test_a_second_upload_adds_nothing(client):
    data = log(Client().talk(2).records)
    assert "2 new calls" in upload(client, data)
    assert "0 new calls, 2 already known" in upload(client, data)


def test_a_file_that_is_no_log_is_explained(client):
    assert "No Messages call could be read" in upload(client, b"Dear diary")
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
