import gzip
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from compactview.sources.files.paths import inputs
from compactview.sources.gathering import gather
from compactview.sources.raw_bodies import format as raw_bodies
from compactview.store.ingest.importing import Importer
from compactview.store.models import Record
from tests.builders import log, text, user
from tests.sources.logs import problem
from tests.sources.raw_bodies.folders import ASKS_FOR_SUMMARY, Folder, twice_compacted

# What the builders' usage costs.
CALL = 0.0045
indexed_or_not = pytest.mark.parametrize("has_index", [True, False])


def assert_whole(report):
    (conversation,) = report["conversations"]
    assert [each["cost_usd"] for each in conversation["compactions"]] == [CALL, CALL]
    assert [each for each in conversation["findings"] if each["severity"] == "error"] == report["problems"] == []
    assert (report["totals"]["calls"], report["totals"]["cost_usd"]) == (6, pytest.approx(6 * CALL))


def calls(*paths):
    projects, problems = gather(paths)
    assert problems == []
    return [call for project in projects for call in project]


def zipped(folder):
    return Path(shutil.make_archive(str(folder.path), "zip", folder.path))


def gzipped(folder):
    for file in list(folder.path.iterdir()):
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    return folder.path


FORMS = {
    "folder": lambda folder: [folder.path],
    "copy": lambda folder: [folder.copied().path],
    "each file": lambda folder: sorted(folder.path.iterdir()),
    "zip": lambda folder: [zipped(folder)],
    "gzip": lambda folder: [gzipped(folder)],
}


@indexed_or_not
@pytest.mark.parametrize("form", FORMS)
def test_each_call_counts_once_with_and_without_the_transcript(command, tmp_path, has_index, form):
    folder = twice_compacted(tmp_path / "bodies", has_index=has_index)
    paths = list(map(str, FORMS[form](folder)))
    (tmp_path / "session.jsonl").write_bytes(log(folder.session.lines))
    assert_whole(command.json("check", *paths))
    assert_whole(command.json("check", *paths, "session.jsonl"))


@indexed_or_not
@pytest.mark.parametrize("order", [("bodies", "session.jsonl"), ("session.jsonl", "bodies")])
def test_the_store_joins_them_in_either_order_and_so_does_its_export(command, tmp_path, has_index, order):
    folder = twice_compacted(tmp_path / "bodies", has_index=has_index).copied()
    (tmp_path / "session.jsonl").write_bytes(log(folder.session.lines))
    for path in order:
        command("import", path)
    assert_whole(report := command.json("report"))
    assert report["conversations"][0]["project"] == "shop"
    assert_whole(command.json("check", "-", stdin=command("export").stdout))


@pytest.mark.parametrize("as_zip", [True, False])
def test_an_upload_of_the_folder(command, client, tmp_path, as_zip):
    folder = twice_compacted(tmp_path / "bodies")
    files = [zipped(folder)] if as_zip else folder.path.iterdir()
    client.post("/imports/upload/", {"files": [SimpleUploadedFile(each.name, each.read_bytes()) for each in files]})
    assert_whole(command.json("report"))


def test_the_index_brings_its_folder_and_any_other_file_only_itself(tmp_path):
    folder = twice_compacted(tmp_path / "bodies")
    assert len(calls(folder.path / "index.jsonl")) == 6
    assert [call.reply for call in calls(folder.written[0])] == [None]
    assert "give its whole folder" in problem((folder.path / "index.jsonl").read_text())


def test_a_call_is_dated_by_its_request_unless_that_is_a_copy(tmp_path):
    folder = Folder(tmp_path / "bodies").turn("Hello")
    (own,), (copy,) = calls(folder.path), calls(folder.copied().path)
    assert (own.duration_ms, copy.duration_ms, (copy.started_at - own.started_at).seconds) == (3000, None, 3)


@indexed_or_not
def test_a_failed_request_counts_once_it_is_repeated_or_old(tmp_path, has_index):
    folder = Folder(tmp_path / "bodies", has_index=has_index)
    folder.request(user("Hello"))
    folder.turn("Hello").request(*folder.messages, user("Interrupted"))
    os.utime(folder.path / folder.request(*folder.messages, user("Still under way")))
    found = [(call.context.message.text, bool(call.reply)) for call in calls(folder.path)]
    assert sorted(found) == [("Hello", False), ("Hello", True), ("Interrupted", False)]


@indexed_or_not
def test_a_thread_is_one_conversation(command, tmp_path, has_index):
    folder, thread = Folder(tmp_path / "bodies", has_index=has_index), {"type": "create"}
    for word in ("one", "two", "three"):
        id = folder.respond(folder.request(user(f"Say {word}"), thread=thread), text(word))
        thread = {"type": "continue", "previous_message_id": id}
    pairs = {call.context.message.text: call.reply.text for call in calls(folder.path)}
    assert pairs == {"Say one": "one", "Say two": "two", "Say three": "three"}
    assert [each["calls"] for each in command.json("check", "bodies")["conversations"]] == [3]


def test_without_an_index_a_doubtful_response_keeps_its_cost_and_gets_no_request(tmp_path):
    folder = Folder(tmp_path / "bodies", has_index=False)
    for request in [folder.request(user(f"Task {number}")) for number in (1, 2)]:
        folder.respond(request, text(f"Done with {request}"))
    (found,), (only,) = gather([folder.path])
    assert [(call.context, bool(call.usage)) for call in found] == [(None, True)] * 2
    assert only.message.startswith("2 requests left out")


@pytest.mark.parametrize("late", ["request", "response", "index", "half"])
def test_watching_waits_for_a_file_that_is_late(command, tmp_path, monkeypatch, late):
    folder = twice_compacted(tmp_path / "bodies").copied()
    # However slow the machine is, the half-written file is still new when it is read.
    now = folder.written[0].stat().st_mtime
    monkeypatch.setattr(raw_bodies, "time", SimpleNamespace(time=lambda: now))
    file = {"request": folder.written[4], "index": folder.path / "index.jsonl"}.get(late, folder.written[5])
    whole = file.read_bytes()
    file.write_bytes(whole[:40]) if late == "half" else file.unlink()
    for _ in range(2):
        readings = [Importer().follow(source) for source in inputs([folder.path])]
        assert [reading.new_problems for reading in readings] == [[]]
        file.write_bytes(whole)
    assert_whole(command.json("report"))


def test_a_response_that_the_client_left_empty_is_reported_and_the_transcript_fills_the_gap(command, tmp_path):
    folder = twice_compacted(tmp_path / "bodies")
    folder.written[3].write_bytes(b"")
    os.utime(folder.written[3], (folder.session.now.timestamp(),) * 2)
    (reading,) = map(Importer().follow, inputs([folder.path]))
    ((line, message),) = reading.new_problems
    assert (line, "Claude Code ended before it wrote this body" in message) == (2, True)
    (tmp_path / "session.jsonl").write_bytes(log(folder.session.lines))
    command("import", "session.jsonl")
    totals = command.json("report")["totals"]
    assert (totals["calls"], totals["cost_usd"]) == (6, pytest.approx(6 * CALL))


def test_a_growing_folder_has_only_its_new_bodies_read(db, tmp_path):
    folder = Folder(tmp_path / "bodies").turn("One")
    for count in (1, 2):
        (imported,) = map(Importer().read_path, inputs([folder.path]))
        assert (imported.added, imported.duplicates, Record.objects.count()) == (1, 0, count)
        folder.turn("More")


def test_a_damaged_line_or_body_costs_only_its_own_call(tmp_path):
    folder = Folder(tmp_path / "bodies").turn("One").turn("Two")
    (tmp_path / "outside.response.json").write_text(folder.written[1].read_text())
    folder.written[3].write_text("[]")
    with (folder.path / "index.jsonl").open("a") as index:
        print("{broken", json.dumps({"response_file": "../outside.response.json"}), sep="\n", file=index)
    (found,), problems = gather([folder.path])
    assert [call.context.message.text for call in found] == ["One"]
    assert [each.line for each in problems] == [2, 3, 4]
    assert problems[2].message == "outside.response.json: it is not in the folder"


def test_blanked_thinking_is_left_out(tmp_path):
    folder = Folder(tmp_path / "bodies")
    folder.respond(folder.request(user("Hi")), {"type": "thinking", "thinking": "<REDACTED>"}, text("Hello"))
    assert [call.reply.blocks for call in calls(folder.path)] == [[text("Hello")]]


@indexed_or_not
@pytest.mark.parametrize("subjects", [["loaves"] * 3, ["loaves", "buns", "rolls"]])
def test_summaries_without_a_reply_between_them_each_count(command, tmp_path, has_index, subjects):
    folder = Folder(tmp_path / "bodies", has_index=has_index).turn("Plan the loaves.").turn("Which oven?")
    for subject in subjects:
        folder.compact(subject)
    transcript = command.write("session.jsonl", log(folder.turn("Carry on.").session.lines).decode())
    for beside in ([], [transcript]):
        (conversation,) = command.json("check", str(folder.path), *beside)["conversations"]
        assert (conversation["calls"], [each["cost_usd"] for each in conversation["compactions"]]) == (6, [CALL] * 3)


def test_a_summary_request_that_was_answered_twice_is_two_calls_even_without_an_index_or_times(tmp_path):
    folder = Folder(tmp_path / "bodies", has_index=False).turn("Plan the loaves.").turn("Which oven?")
    folder.respond(folder.request(*folder.messages, user(ASKS_FOR_SUMMARY)), text("<summary>Loaves.</summary>"))
    found = calls(folder.compact("loaves").turn("Carry on.").copied().path)
    assert [bool(call.context and call.usage) for call in found] == [True] * 5
