"""One session, recorded both as API traffic that names no project and as a transcript."""

import json

import pytest

from compactview.sources.files.paths import inputs
from compactview.store.derive import pending
from compactview.store.ingest.importing import Importer
from compactview.store.models import Blob, Conversation, Link, RecordGroup
from compactview.store.purge import deleting, purging
from tests.builders import MODEL, log, text, usage, user
from tests.store.purge.test_purging import expire
from tests.transcripts import Session

SESSION = "0a1b2c3d-0000-4000-8000-123456789abc"
USER_IDS = [json.dumps({"device_id": "d", "session_id": SESSION}), f"user_d_account__session_{SESSION}"]
FILES = ["traffic.jsonl", "session.jsonl"]


def record_both(command, user_id=USER_IDS[0], **labels):
    session, exchanges = Session(sessionId=SESSION).talk(2), []
    for number in (1, 3):
        history = [{name: line["message"][name] for name in ("role", "content")} for line in session.lines[:number]]
        request = {"model": MODEL, "messages": history, "metadata": {"user_id": user_id}}
        exchanges.append({"request": request, "response": session.lines[number]["message"]} | labels)
    for name, lines in zip(FILES, (exchanges, session.lines), strict=True):
        command.write(name, log(lines).decode())


def listed(report):
    return sorted((conversation["project"], conversation["calls"]) for conversation in report["conversations"])


@pytest.mark.parametrize("user_id", USER_IDS)
@pytest.mark.parametrize("files", [FILES, FILES[::-1]])
def test_it_counts_once_in_either_order(command, files, user_id):
    record_both(command, user_id)
    assert listed(command.json("check", *files)) == [("shop", 2)]
    for name in (*files, command.write("copy.jsonl", (command.folder / FILES[0]).read_text())):
        command("import", name)
    assert listed(command.json("report")) == [("shop", 2)]
    assert not Blob.objects.filter(project__name="default").exists()
    assert not Conversation.objects.get().call_set.filter(record=None).exists()


def test_traffic_that_names_its_project_stays_there(command):
    record_both(command, project="billing")
    command("import", *FILES)
    assert listed(command.json("report")) == [("billing", 2), ("shop", 2)]


def test_a_sender_that_is_confined_to_a_project_moves_nothing(command):
    record_both(command)
    command("import", FILES[0])
    Importer(project="shop", by="sender", may_purge=False).read_path(*inputs([command.folder / FILES[1]]))
    assert listed(command.json("report")) == [("default", 2), ("shop", 2)]


def test_a_deleted_session_does_not_come_back_as_traffic(command):
    record_both(command)
    command("import", *FILES)
    deleting.delete_conversation(Conversation.objects.get())
    command("import", command.write("copy.jsonl", (command.folder / FILES[0]).read_text()))
    assert listed(command.json("report")) == []


def test_text_that_was_purged_from_the_traffic_is_not_copied_to_another_project(command):
    record_both(command)
    command("import", FILES[0])
    purging.purge_message(Conversation.objects.get().entry_set.get(position=1))
    command("import", FILES[1], command.write("copy.jsonl", (command.folder / FILES[0]).read_text()))
    assert not Conversation.objects.get(project__name="shop").call_set.exclude(record=None).exists()


def test_an_upgrade_joins_what_an_earlier_release_kept_apart(command):
    record_both(command)
    command("import", FILES[1])
    Importer(project="default", by="sender").read_path(*inputs([command.folder / FILES[0]]))
    assert listed(command.json("report")) == [("default", 2), ("shop", 2)]
    Link.objects.filter(project__name="default").delete()
    RecordGroup.objects.update(version=2)
    pending.notice_upgrade()
    assert listed(command.json("report")) == [("shop", 2)]


def record_behind_a_relay(command, replies):
    """Every reply has the same id, and the traffic also has a call for a title, which the transcript lacks."""
    session, metadata = Session(sessionId=SESSION), {"user_id": USER_IDS[0]}
    title = {"id": "relay", "model": MODEL, "content": [text("Bread")], "stop_reason": "end_turn", "usage": usage(7)}
    exchanges = [{"request": {"model": MODEL, "messages": [user("Name it")], "metadata": metadata}, "response": title}]
    for number, reply in enumerate(replies, 1):
        session.say(f"Q{number}")
        history = [{name: line["message"][name] for name in ("role", "content")} for line in session.lines]
        request, sent = {"model": MODEL, "messages": history, "metadata": metadata}, session.now.isoformat()
        response = session.reply(reply, id="relay", used=usage(1000 * number))["message"]
        exchanges.append({"started_at": sent, "request": request, "response": response})
    for name, lines in zip(FILES, (exchanges, session.lines), strict=True):
        command.write(name, log(lines).decode())


@pytest.mark.parametrize("replies", [["Rye."], ["Rye.", "Spelt.", "Oats."], ["Done."] * 3])
@pytest.mark.parametrize("files", [FILES, FILES[::-1]])
def test_it_counts_once_behind_a_relay_that_repeats_one_id(command, files, replies):
    record_behind_a_relay(command, replies)
    for name in files:
        command("import", name)
    reports = [command.json("check", *files), command.json("report")]
    purging.purge_message(Conversation.objects.get(from_transcript=True).entry_set.get(position=2))
    reports.append(command.json("report"))
    expire()
    prompts = 1000 * sum(range(len(replies) + 1)) + 7
    for report in (*reports, command.json("report")):
        assert listed(report) == [("shop", 1), ("shop", len(replies))]
        assert report["totals"]["tokens"]["input"] == prompts
