import json
from copy import deepcopy
from datetime import timedelta
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from compactview.reports import json_report
from compactview.sources.exports import annotations, export
from compactview.sources.messages_api.event_stream import as_stream
from compactview.store import models
from compactview.store.annotations import triage
from compactview.store.annotations.annotations import exported
from compactview.store.archive import exporting
from compactview.store.archive.loading import Loader
from compactview.store.archive.packing import unpack
from compactview.store.derive import pending
from compactview.store.derive.repricing import repricing
from compactview.store.ingest import demo
from compactview.store.purge import retention
from compactview.store.purge.deleting import delete_conversation, delete_project
from compactview.store.purge.purging import purge_message
from tests.builders import Client, archive, check, document, image, store, system, user
from tests.transcripts import Session

pytestmark = pytest.mark.django_db

MARK = "xylophone"
SUMMARY = "The work so far, in short. " + " ".join(
    f"Step {n} of the plan is done and needs no review." for n in range(9)
)
_WORDS = {"title", "instructions", "files", "error", "message", "fix", "evidence", "blobs", "purged", "repository"}
_WORDS |= {"system_prompt"}
_KEYS = {"record_group_id", "record_id", "project_id", "sequence"}
_DERIVED = ("Conversation", "Call", "Entry", "UsageIteration", "Compaction", "Finding", "Payoff", "Rollup")


def figures():
    """Every derived row, without its words."""
    pending.Analyst().settle()
    rows = {}
    for model in (getattr(models, name) for name in _DERIVED):
        columns = {field.attname for field in model._meta.fields if not field.auto_created} - _WORDS - _KEYS
        # Statements are words, so their counts go with them.
        columns = {name for name in columns if not name.startswith("statements_")}
        rows[model.__name__] = sorted(model.objects.values(*sorted(columns)), key=repr)
    return rows | {"status": sorted(models.Finding.objects.with_status().values_list("pk", "status"))}


def untitled(report):
    """A title goes with the text that it was made from."""
    return report | {"conversations": [each | {"title": None} for each in report["conversations"]]}


def holding(word=MARK):
    """The columns in which it can be found, compressed or not."""
    found = set()
    for model in apps.get_app_config("store").get_models():
        for row in model.objects.values():
            for name, value in row.items():
                packed = name in ("data", "envelope", "remainder", "lines")
                if word in str(unpack(value) if packed else value).lower():
                    found.add(f"{model.__name__}.{name}")
    return found


def expire(days=1):
    models.Project.objects.update(retention_days=days)
    retention.apply_everywhere()


def rebuild():
    pending.mark_outdated(models.RecordGroup.objects.all())


def move():
    """Exports everything, and imports it into an empty store."""
    lines = [*export.lines(exporting.all_records()), *annotations.lines(exported())]
    for project in models.Project.objects.all():
        delete_project(project)
    assert archive(map(json.loads, lines), "export.jsonl").problems == []


def entry_with(words):
    entries = list(models.Entry.objects.order_by("conversation", "position"))
    messages = Loader(models.Project.objects.get()).messages(entries)
    return next(entry for entry, message in zip(entries, messages, strict=True) if words in json.dumps(message.body))


def streamed(record, *, finished=True):
    response = record["response"]
    events = [{"type": "message_start", "message": response}]
    events += [{"type": "message_delta", "delta": {}, "usage": response["usage"]}, {"type": "message_stop"}]
    record["response"] = as_stream(events if finished else events[:1])


def marked_log():
    client = Client("log", url=f"https://gateway.test/v1/messages?key={MARK}", note=MARK, request_id=MARK)
    client.parameters |= {"system": MARK, "tools": [{"name": "search", "description": MARK}], "metadata": {"a": MARK}}
    client.turn(f"Never deploy {MARK} on Fridays.", image(MARK), document(MARK))
    client.messages.append(system(f"{MARK} only"))
    client.use_tool(MARK, arguments={MARK: MARK})
    streamed(client.turn(reply=[{"type": "thinking", "thinking": MARK, "signature": MARK}, f"{MARK} it is"]))
    client.fail(status=400, message=MARK, compaction={"type": "summarize"})
    block = client.compact(summary=f"All about {MARK}", compaction={"type": "summarize", "instructions": MARK})
    client.swap(block)
    client.turn(stop_sequences=[MARK])["response"] |= {"stop_sequence": MARK, "stop_details": {"explanation": MARK}}
    client.threshold(MARK, summary=MARK)
    return [*client.talk(1).records, {MARK: MARK}]


def marked_session():
    session = Session(gitBranch=MARK, slug=MARK)
    session.turn(f"Never touch {MARK}.")
    session.call_tool("t1", "Edit", file_path=f"/{MARK}.py")
    session.result("t1", toolUseResult=MARK)
    session.attach("file", filename=MARK, content=MARK)
    session.reply(MARK)
    session.command(MARK)
    session.say(f"<local-command-stderr>Error during compaction: {MARK}</local-command-stderr>")
    session.compact(f"{MARK} {SUMMARY}", trigger="manual", userContext=MARK, keep=session.lines[4:5])
    session.command(MARK)
    session.talk(2)
    session.lines.append({"type": "last-prompt", "sessionId": session.fields["sessionId"], "lastPrompt": MARK})
    return session


def summarised_by_client():
    client = Client("own").talk(3)
    client.turn("Summarise our work.", reply=f"{SUMMARY} {MARK}")
    client.messages = [user(f"Here is what happened: {SUMMARY} {MARK}")]
    client.answer()
    return client.talk(1)


def add_trial():
    attempt = models.Compaction.objects.filter(outcome="ok").first()
    words = dict.fromkeys(("instructions", "summary", "error_message"), MARK)
    place = {"project": attempt.conversation.project, "compaction": attempt, "call": attempt.call}
    models.Trial.objects.create(id="a" * 12, max_tokens=1, cut=1, summary_as_text=False, cost=5, **place, **words)


@pytest.mark.django_db(transaction=True)
def test_retention_leaves_no_text_and_every_figure():
    files = {"a": marked_log(), "b": marked_session().lines, "c": summarised_by_client().records}
    for name, lines in files.items():
        store(lines, name)
    add_trial()
    triage.mark(models.Finding.objects.filter(code="lost-image"), "confirmed")
    before = figures()
    assert holding() >= {"Blob.data", "Record.envelope", "Record.remainder", "Passage.lines", "Finding.message"}
    assert holding() >= {"Compaction.files", "Compaction.instructions", "Call.error", "Conversation.title"}

    expire()

    assert (figures(), holding()) == (before, set())
    assert not models.Blob.objects.exists()
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        assert all(MARK.encode() not in file.read_bytes().lower() for file in database.parent.glob(f"{database.name}*"))
    for change in (rebuild, move, expire):
        change()
        for name, lines in files.items():
            assert archive(lines, name).added == 0
        assert (figures(), holding()) == (before, set())
    assert models.Trial.objects.get().cost == 5


@pytest.mark.slow
def test_the_samples_keep_their_figures_and_follow_a_change_of_prices():
    def discounted(percent):
        with repricing():
            models.Discount.objects.update_or_create(defaults={"percent": percent})
        return figures()

    demo.load_samples()
    cheap, dear = discounted(30), discounted(0)
    assert cheap["Finding"] != dear["Finding"]
    models.RecordGroup.objects.update(received_at=timezone.now() - timedelta(days=2))
    expire()
    assert models.Conversation.objects.filter(purged="whole").count() > len(dear["Conversation"]) * 0.8
    assert (figures(), discounted(30)) == (dear, cheap)


def test_a_younger_conversation_keeps_its_text_and_what_it_shares():
    young = Client(start=timezone.now())
    young.turn("Same picture.", image(MARK))
    store(young.records)
    before = list(export.lines(exporting.all_records()))
    store(marked_log())
    expire()
    conversation = models.Conversation.objects.get(purged="")
    assert list(export.lines(exporting.conversation_records(conversation))) == before


def test_undated_conversations_age_from_their_arrival_and_keep_their_order():
    first, second = Client(start=None).talk(3), Client(start=None).talk(2)
    before = store([first.records[0], *second.records, *first.records[1:]])
    expire()
    assert not models.Conversation.objects.exclude(purged="").exists()
    models.RecordGroup.objects.update(received_at=timezone.now() - timedelta(days=2))
    assert retention.due(models.Project.objects.get(), 1).count() == 2
    expire()
    assert (json_report.report(), holding("question")) == (untitled(before), set())


def test_a_prompt_that_was_never_answered_goes_too():
    session = Session()
    session.say(MARK)
    store(session.lines)
    models.RecordGroup.objects.update(received_at=timezone.now() - timedelta(days=2))
    expire()
    store(session.lines)
    assert holding() == set()


def test_new_calls_continue_a_purged_conversation_without_a_false_alarm():
    client = Client()
    client.turn("Never deploy on Fridays. The ticket is SHOP-4711.")
    client.swap(client.talk(2).compact(summary=f"Never deploy on Fridays. The ticket is SHOP-4711. It is {MARK}."))
    store(client.talk(1).records)
    expire()
    client.now = timezone.now()
    client.swap(client.talk(4).compact(summary="Never deploy on Fridays. The ticket is SHOP-4711."))
    assert untitled(store(client.talk(1).records)) == untitled(check(client.records))
    expire()
    assert models.Conversation.objects.get().purged == "part"
    assert holding() == {"Blob.data"}
    purge_message(models.Entry.objects.filter(voice="summary").earliest("position"))
    assert holding() == set()


def test_a_purged_session_that_grows_brings_only_its_new_lines():
    session = marked_session()
    (before,) = store(session.lines)["conversations"]
    expire()
    session.turn("And now?")
    (after,) = store(session.lines)["conversations"]
    assert (after["id"], after["calls"], holding()) == (before["id"], before["calls"] + 1, set())
    assert [found["id"] for found in after["findings"]] == [found["id"] for found in before["findings"]]
    assert "Blob.data" in holding("and now?")


def test_a_purged_conversation_can_be_deleted_or_copied_to_another_project():
    store(marked_log())
    expire()
    lines = [json.loads(line) for line in export.lines(exporting.all_records())]
    original, copy = store(lines, project="copy")["conversations"]
    assert [found["code"] for found in copy["findings"]] == [found["code"] for found in original["findings"]] != []
    delete_conversation(models.Conversation.objects.get(project__name="default"))
    assert len(store([*lines, *marked_log()])["conversations"]) == 1


@pytest.mark.parametrize("field", ["remains", "calls", "messages", "nodes", "tombstones", "project"])
@pytest.mark.parametrize("damage", [None, [[2**70]], [{}], 7])
def test_a_damaged_record_of_a_purge_is_a_located_problem(field, damage):
    store(Client().talk(2).records)
    expire()
    value = next(exporting.all_records()).envelope | {field: damage}
    assert archive([value]).problems == [[1, "this record of a purge is damaged"]]


@pytest.mark.django_db(transaction=True)
def test_a_purged_message_goes_in_every_spelling_and_does_not_come_back():
    client = Client().talk(1)
    client.turn(f"Never print the key {MARK}.", image(MARK))
    client.messages[2]["content"][0]["text"] += "\n"
    other = Client()
    other.turn(*deepcopy(client.messages[2]["content"]))
    store([*client.talk(1).records, *other.records])
    before = figures()

    assert purge_message(entry_with(MARK)) == 2

    assert (figures(), holding()) == (before, set())
    if connection.vendor == "sqlite":
        assert MARK.encode() not in Path(connection.settings_dict["NAME"]).read_bytes().lower()
    for change in (rebuild, move):
        change()
        client.messages[2]["content"][0]["text"] += " "
        store(client.talk(1).records)
        assert holding() == set()
    assert untitled(json_report.report()) == untitled(check([*client.records, *other.records]))


def sources():
    lossy = Client("lossy")
    lossy.turn("Never deploy on Fridays.", image())
    lossy.use_tool("Port 8431 is open.")
    streamed(lossy.turn())
    lossy.swap(lossy.compact(summary="Port 8431 is open."), keep=2)
    lossy.talk(1).threshold()
    streamed(lossy.turn(), finished=False)
    session = Session().talk(1)
    session.reply({"type": "thinking", "thinking": "Hm."}, id="msg_pieces")
    session.reply("Let me look.", id="msg_pieces")
    session.call_tool("t1", id="msg_pieces", file_path="/a.py")
    session.result("t1")
    session.attach("file", filename="/b.py", content="b")
    session.attach("queued_command", prompt="Hurry.")
    session.command("Be brief.")
    session.say("<local-command-stderr>It is too long.</local-command-stderr>")
    session.reply()
    session.compact(SUMMARY, keep=session.lines[-1:])
    return {"api": lossy.records, "client": summarised_by_client().records, "session": session.talk(1).lines}


@pytest.mark.parametrize("source", ["api", "client", "session"])
def test_purging_any_message_changes_no_figure(source):
    store(sources()[source])
    before = figures()
    for position in range(1, len(before["Entry"]) + 1):
        purge_message(models.Entry.objects.get(position=position))
        assert figures() == before, position
    move()
    assert figures() == before
    assert all(message.is_placeholder for record in exporting.all_records() for message in record.messages)


def test_a_purged_reply_leaves_its_event_stream_too():
    client = Client()
    streamed(client.turn(reply=f"The key is {MARK}."))
    store(client.talk(1).records)
    purge_message(entry_with(MARK))
    client.records[0]["tags"] = {"logger": "second"}
    store(client.records)
    assert holding() == set()


def test_a_purged_result_leaves_the_side_copies_of_a_growing_transcript():
    session = Session().talk(1)
    session.call_tool("t1")
    session.say([{"type": "tool_result", "tool_use_id": "t1", "content": MARK}], toolUseResult={"stdout": MARK})
    session.reply()
    store(session.lines)
    purge_message(entry_with(MARK))
    assert holding() == set()
    store(session.talk(1).lines)
    assert holding() == set()


def test_a_finding_keeps_its_words_unless_they_rest_on_the_purged_message():
    client = Client()
    client.turn(f"Never deploy {MARK} on Fridays.")
    client.turn("Look.", image())
    client.swap(client.talk(1).compact())
    store(client.talk(1).records)
    before = dict(models.Finding.objects.values_list("code", "message"))
    purge_message(entry_with(MARK))
    after = dict(models.Finding.objects.values_list("code", "message"))
    assert (after.keys(), after["lost-image"], holding()) == (before.keys(), before["lost-image"], set())
    assert "purged" in after["lost-instruction"]


def test_a_purged_summary_raises_no_alarm_about_what_it_held():
    client = Client()
    client.turn("Never deploy on Fridays.")
    client.swap(client.talk(2).compact(summary=f"Never deploy on Fridays. {MARK}"))
    store(client.records)
    purge_message(entry_with(MARK))
    assert store(client.talk(2).records) == check(client.records)
    assert holding() == set()
