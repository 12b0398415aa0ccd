"""Only an admin can bring a purge into a project, by whatever route, and the audit log names them."""

import gzip
import json
from copy import deepcopy

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from compactview.history.messages import Message
from compactview.reports import json_report
from compactview.sources.exports import export
from compactview.sources.exports.parts import Part
from compactview.sources.purged.placeholders import placeholder
from compactview.store import models
from compactview.store.accounts.models import Role
from compactview.store.archive import exporting
from compactview.store.derive.pending import Analyst
from compactview.store.purge import deleting, purging, retention
from tests.builders import Client, log, store
from tests.transcripts import Session
from tests.web.access.people import account, bearer, signed_in
from tests.web.pages import compacted

NDJSON = "application/x-ndjson"
REFUSAL = "only an admin of the project can import it"


def post_batch(body):
    sender = bearer(account("lead", admin=True), "write", "shop")
    return sender.post("/api/v1/exchanges", body, content_type=NDJSON).text


def post_file(body):
    head = Part(key="0" * 32, name="export.jsonl").model_dump_json().encode() + b"\n"
    sender = bearer(account("lead", admin=True), "write")
    return sender.post("/api/v1/files?project=shop", head + body, content_type=NDJSON).text


def upload(body, role=Role.REVIEWER):
    # Being an admin of another project gives no rights in this one.
    browser = signed_in("dev", shop=role, depot=Role.ADMIN)
    fields = {"project": "shop", "files": SimpleUploadedFile("export.jsonl", body)}
    return browser.post("/imports/upload/", fields, follow=True).text


def as_array(body):
    return b"[%b]" % b",".join(body.splitlines())


ROUTES = {
    "batch": post_batch,
    "gzipped batch": lambda body: post_batch(gzip.compress(body)),
    "array": lambda body: post_batch(as_array(body)),
    "import --to": post_file,
    "upload": upload,
    "gzipped array upload": lambda body: upload(gzip.compress(as_array(body))),
}


def purge_first_message():
    purging.purge_message(models.Entry.objects.earliest("position"))


def expire():
    models.Project.objects.update(retention_days=1)
    retention.apply_everywhere()


def exported_after(purge, records):
    """The export of these records after a purge. The store is left without them."""
    store(records, project="shop")
    purge()
    lines = b"".join(export.lines(exporting.all_records()))
    deleting.delete_project(models.Project.objects.get())
    models.AuditEntry.objects.all().delete()
    return lines


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("purge", [purge_first_message, expire])
def test_an_export_purges_nothing_unless_an_admin_brings_it(route, purge):
    records = compacted().records
    lines = exported_after(purge, records)
    before = store(records, project="shop")
    assert REFUSAL in ROUTES[route](lines)
    Analyst().settle()
    assert json_report.report()["conversations"] == before["conversations"]
    assert models.Conversation.objects.get().purged == ""
    assert not models.Tombstone.objects.exists()


@pytest.mark.parametrize("route", ROUTES)
def test_a_copy_of_a_call_cannot_put_a_placeholder_in_place_of_its_reply(route):
    (record,) = Client().talk(1).records
    store([record], project="shop")
    copy = deepcopy(record) | {"started_at": "2020-01-01T00:00:00Z"}
    copy["response"]["content"] = placeholder(Message(record["response"])).blocks
    assert REFUSAL in ROUTES[route](log([copy]))
    assert models.Record.objects.count() == 1


@pytest.mark.parametrize("route", ROUTES)
def test_a_transcript_loses_only_its_lines_with_placeholders(route):
    session = Session().talk(1)
    blocks = placeholder(Message({"role": "user", "content": "Ship it"})).blocks
    session.say(blocks)
    session.add("attachment", attachment={"type": "queued_command", "prompt": blocks})
    assert REFUSAL in ROUTES[route](log(session.lines))
    lines = b"".join(export.lines(exporting.all_records()))
    assert b"compactview_purged" not in lines
    Analyst().settle()
    assert models.Conversation.objects.get().calls == 1


@pytest.mark.parametrize("send", [post_batch, post_file])
def test_a_token_sends_calls_but_no_mark_mute_or_pin(send):
    common = {"compactview_casework": 1, "project": "shop", "at": "2026-06-01T00:00:00Z"}
    annotations = [
        common | {"kind": "mark", "finding": "a" * 12, "call": "a" * 12, "status": "fixed"},
        common | {"kind": "mute", "code": "lost-image"},
        common | {"kind": "pin", "phrase": "staging only"},
    ]
    answer = json.loads(send(log([*annotations, *Client().talk(1).records])))
    assert (answer["added"], len(answer["problems"])) == (1, 1)
    assert not any(model.objects.exists() for model in (models.Mark, models.Mute, models.Pin))


@pytest.mark.parametrize(("purge", "extent"), [(purge_first_message, "part"), (expire, "whole")])
def test_a_projects_admin_restores_purges_under_their_name(purge, extent):
    assert REFUSAL not in upload(exported_after(purge, compacted().records), Role.ADMIN)
    Analyst().settle()
    assert models.Conversation.objects.get().purged == extent
    entry = models.AuditEntry.objects.get()
    assert (entry.by, entry.description) == ("dev", "Imported 1 purge record from an export.")


def test_a_refused_purge_gets_one_whole_banner_and_its_command_as_code():
    page = upload(exported_after(purge_first_message, compacted().records))
    assert page.count("data-once") == 1
    assert "only an admin of the project can import a purge" in page
    assert "with <code>compactview import</code> on the server" in page
