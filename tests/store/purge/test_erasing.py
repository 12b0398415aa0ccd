"""Erasing a text from a project."""

import io
import json
from copy import deepcopy
from pathlib import Path

import pytest
import zstandard
from django.apps import apps
from django.db import connection
from django.db.models import BinaryField
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from compactview.sources.exports import annotations, export
from compactview.sources.messages_api import event_stream
from compactview.store import models
from compactview.store.annotations import pins, triage
from compactview.store.annotations.annotations import exported
from compactview.store.archive import exporting
from compactview.store.archive.packing import unpack
from compactview.store.backups.making import back_up
from compactview.store.derive import pending
from compactview.store.purge import erasing
from compactview.store.purge.deleting import delete_conversation, delete_project
from compactview.store.purge.eraser import Eraser
from compactview.store.purge.matching import fingerprint_of, placeholder
from tests.builders import Client, archive, store, usage
from tests.sources.litellm import payloads as litellm
from tests.sources.sessions.test_converted import opencode_lines, pi_lines
from tests.store.purge.test_purging import add_trial, expire
from tests.transcripts import Session

pytestmark = pytest.mark.django_db

# The parts that tests look for are long, or they would turn up by chance in hashes and compressed bytes.
SECRET = "Zq7kite-Walrustusk-91x"


def erase(text=SECRET):
    return erasing.erase(models.Project.objects.exclude(name="other").get(), text, "ada")


def export_lines():
    lines = [*export.lines(exporting.all_records()), *annotations.lines(exported())]
    return [json.loads(line) for line in lines]


def everything_stored():
    """Every column of every table, unpacked, and an export, all in lower case."""
    values = [export_lines()]
    for model in apps.get_app_config("store").get_models():
        values += model.objects.values_list()
        for field in model._meta.fields:
            if isinstance(field, BinaryField) and field.name in ("data", "envelope", "remainder", "lines"):
                values += map(unpack, model.objects.values_list(field.name, flat=True))
    return repr(values).lower()


def conclusions():
    return [
        sorted(models.Call.objects.values_list("id", "conversation", "step", "cost")),
        sorted(models.Compaction.objects.values_list("id", "outcome", "swapped", "messages_replaced")),
        sorted(models.Finding.objects.values_list("id", "code")),
    ]


def streamed(*pieces, field="text"):
    block = {"type": "text", "text": ""} if field == "text" else {"type": "tool_use", "id": "t1", "name": "run"}
    kind = "text_delta" if field == "text" else "input_json_delta"
    message = {"id": "msg_streamed", "type": "message", "role": "assistant", "content": [], "usage": usage()}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        *({"type": "content_block_delta", "index": 0, "delta": {"type": kind, field: piece}} for piece in pieces),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}},
    ]


def agent(word=SECRET):
    client = Client("agent", conversation=f"run {word}", tags={word: word}, user=word)
    client.parameters["system"] = f"The password is {word}."
    client.turn(f"{'Padding ' * 18}and {word} is cut in the title.")
    client.use_tool(f"KEY={word}", arguments={word: [word.upper()]})
    client.fail(status=400, message=f"Cannot parse {word}")
    client.swap(client.compact(summary=f"The user gave the key {word}.", instructions=f"Keep {word}"))
    return client.talk(1)


def session(word=SECRET):
    made = Session()
    made.turn("Change the port")
    made.call_tool("tool1", file_path="/shop/.env")
    made.result("tool1", toolUseResult={"originalFile": f"KEY={word}"})
    made.add("progress", data={"output": word})
    made.reply()
    made.compact(f"The key is {word}")
    made.turn("Go on")
    made.say(f"Never answered: {word}")
    return made


def formats():
    client = agent("nothing")
    last = client.records[-1]
    request = {"method": "POST", "url": "https://api.anthropic.com/v1/messages", "headers": {"x-team": "shop"}}
    response = {"status": 200, "content": {"mimeType": "application/json", "text": json.dumps(last["response"])}}
    har = {"request": request | {"headers": [], "postData": {"text": json.dumps(last["request"])}}}
    return [
        client.records,
        session("nothing").lines,
        session("nothing").stream,
        [{"request": last["request"], "response": streamed("One, ", "two.")}],
        [{"request": request | {"body": last["request"]}, "response": {"status_code": 200, "body": last["response"]}}],
        [{"log": {"entries": [har | {"response": response}]}}],
        [last["request"], last["response"]],
        pi_lines(),
        opencode_lines(),
        [litellm.payload(last)],
        [litellm.row(last)],
    ]


def string_paths(value, path=()):
    if isinstance(value, str):
        yield path
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from string_paths(item, (*path, key))


FORMATS = formats()
# These and an iteration's type decide what a call costs, so erasing refuses to change them.
PRICING_FIELDS = ("model", "modelID", "provider", "providerID", "custom_llm_provider")
PLACES = [(number, path) for number, lines in enumerate(FORMATS) for path in string_paths(lines)]


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@settings(suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(PLACES), st.sampled_from(["value", "key"]), st.sampled_from([SECRET, 'Wälrustusk"Zq7kite\\91 ßx'])
)
@example((0, (2, "started_at")), "value", SECRET)
def test_a_marker_in_any_string_is_in_no_export_backup_or_database_file(place, where, marker):
    number, (*path, last) = place
    holder = lines = deepcopy(FORMATS[number])
    for key in path:
        holder = holder[key]
    if where == "key" and isinstance(holder, dict):
        holder[marker] = "planted"
    else:
        holder[last] += f" {marker}"
    project = models.Project.objects.create(name="default")
    try:
        store(lines, project="default")
        costs = sorted(models.Call.objects.values_list("cost", flat=True), key=str)
        try:
            erase(marker)
        except erasing.CannotErase:
            assert last in PRICING_FIELDS or (last == "type" and "iterations" in path)
            return
        store(lines, "again.jsonl", project="default")

        assert sorted(models.Call.objects.values_list("cost", flat=True), key=str) == costs
        assert "zq7kite" not in everything_stored()
        back_up(backup := io.BytesIO())
        assert b"lrustusk" not in zstandard.ZstdDecompressor().decompressobj().decompress(backup.getvalue()).lower()
        if connection.vendor == "sqlite":
            file = Path(connection.settings_dict["NAME"])
            assert not any(b"lrustusk" in each.read_bytes().lower() for each in (file, Path(f"{file}-wal")))
    finally:
        delete_project(project, by="ada")
        models.ImportedFile.objects.all().delete()


@pytest.mark.parametrize("lines", [agent().records, session().lines], ids=["log", "transcript"])
def test_ids_costs_and_findings_stay_through_imports_and_rebuilds(lines):
    store(lines, f"{SECRET}.jsonl")
    before = conclusions()
    places = erasing.count(models.Project.objects.get(), SECRET)
    assert SECRET.lower() in everything_stored()

    assert erase() == places > 2

    assert (conclusions(), "walrustusk" in everything_stored(), "zq7kite" in everything_stored()) == (
        before,
        False,
        False,
    )
    assert archive(lines, f"{SECRET}.jsonl").added == 0
    store(export_lines())
    pending.rebuild(models.RecordGroup.objects.all())
    pending.Analyst().settle()
    assert (conclusions(), "zq7kite" in everything_stored()) == (before, False)
    assert models.AuditEntry.objects.get().description == f"Erased a text from {places} places."


def test_later_calls_continue_the_conversation_without_the_text_or_a_finding():
    client = agent()
    store(client.records)
    codes = set(models.Finding.objects.values_list("code", flat=True))
    erase()
    store(client.talk(2).records[-2:])
    assert models.Conversation.objects.get().calls == len(client.records)
    assert set(models.Finding.objects.values_list("code", flat=True)) == codes
    assert "zq7kite" not in everything_stored()


@pytest.mark.parametrize("stored_before", [1, 3])
def test_a_summary_that_quotes_a_part_of_the_text_is_not_called_unsourced(stored_before):
    client = Client()
    client.turn("Use postgres://shop:Zq7kite-91x@db7.internal.example.com:5432/orders_v2 from now on.")
    client.swap(client.compact(summary="The database is `orders_v2` at db7.internal.example.com:5432."))
    records = client.talk(1).records
    store(records[:stored_before])
    erase("postgres://shop:Zq7kite-91x@db7.internal.example.com:5432/orders_v2")
    store(records)
    assert "unsourced-claim" not in models.Finding.objects.values_list("code", flat=True)


def test_calls_that_share_a_response_id_keep_their_ids():
    records = agent().records
    for record in records:
        record["response"]["id"] = "msg_fixed"
    store(records)
    before = conclusions()
    erase()
    assert conclusions() == before


def test_an_export_carries_the_erasure_and_the_ids_to_another_store():
    records = agent().records
    store(records)
    erase()
    before, lines = conclusions(), export_lines()
    for order in ([lines, records], [records, lines]):
        delete_project(models.Project.objects.get(), by="ada")
        for file in order:
            store(file)
        assert (conclusions(), "zq7kite" in everything_stored()) == (before, False)


def test_the_export_of_one_conversation_carries_its_own_erasures_and_no_others():
    session = Session()
    session.turn(f"The key is {SECRET}")
    store(session.lines)
    erase()
    erase("Xv3heron-Otterpelt-27q")
    written = export.lines(exporting.conversation_records(models.Conversation.objects.get()))
    lines = [json.loads(line) for line in written]
    delete_project(models.Project.objects.get(), by="ada")

    store(lines)
    store(session.talk(1).lines)

    assert ("zq7kite" in everything_stored(), models.ErasedText.objects.count()) == (False, 1)


def test_notes_pins_and_trials_lose_the_text_and_an_older_export_does_not_bring_it_back():
    store(agent().records)
    project = models.Project.objects.get()
    add_trial()
    models.Trial.objects.update(summary=f"It is {SECRET}")
    pins.pin(project, f"key {SECRET}")
    pins.pin(project, "cut in the title")
    pins.pin(project, f"key {SECRET[:4]} {SECRET[4:]}")
    pending.Analyst().settle()
    triage.mute(project, "lost-url", note=SECRET)
    assert triage.mark(models.Finding.objects.all(), "fixed", note=f"Rotated {SECRET}")
    older = export_lines()

    erase()
    assert "zq7kite" not in everything_stored()
    models.Mark.objects.all().delete()
    store(older)

    assert "zq7kite" not in everything_stored()
    assert models.Pin.objects.count() == 2
    assert models.Mark.objects.first().note.startswith("Rotated [erased ")


@pytest.mark.parametrize("erased_first", [True, False])
@pytest.mark.parametrize("removal", ["delete", "expire"])
def test_what_was_removed_stays_out(erased_first, removal):
    records = agent().records
    store(records)
    steps = [erase, expire if removal == "expire" else lambda: delete_conversation(only_conversation(), by="ada")]
    for step in steps if erased_first else steps[::-1]:
        step()
    store(records)
    assert not any(word in everything_stored() for word in ("padding", "zq7kite"))


def only_conversation():
    return models.Conversation.objects.get()


def test_other_projects_keep_the_text():
    store(agent().records, project="other")
    store(agent().records)
    erase()
    assert erasing.count(models.Project.objects.get(name="other"), SECRET) > 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a1 b2 c3", "too short"), ("password", "too short"), ("x1" * 20_000, "too long"), ("input_tokens", "structure")],
    ids=["short", "word", "long", "field"],
)
def test_an_unsafe_text_is_refused_and_nothing_changes(text, cause):
    store(Client().talk(1).records)
    before = export_lines()
    with pytest.raises(erasing.CannotErase, match=cause):
        erase(text)
    assert export_lines() == before


def test_a_damaged_fingerprint_is_a_problem():
    store(Client().talk(1).records)
    erase()
    line = export_lines()[-1]
    line["erased"][0][2] = 0
    assert "damaged" in archive([line]).problems[0][1]


@pytest.mark.parametrize("size", [1, 3, 50])
def test_a_text_split_across_deltas_is_erased_and_the_stream_still_reads(size):
    secret = 'pä"ss/😀\nword-77'
    fingerprint, whole = fingerprint_of(secret), json.dumps({"command": f"login {secret} now"})
    events = streamed(*(whole[start : start + size] for start in range(0, len(whole), size)), field="partial_json")
    erased = Eraser([fingerprint])
    for stream in (erased.value(event_stream.as_stream(events)), event_stream.as_stream(erased.value(events))):
        (block,) = event_stream.assemble(stream)[0]["content"]
        assert block["input"] == {"command": f"login {placeholder(fingerprint)} now"}


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("token-12345", "C:\\token-12345\\x", "C:\\#\\x"),
        ("token-12345", "a \x1b[31mTOKEN\x1b[0m-12345 b", "a \x1b[31m# b"),
        ("Straße 12345", "ß STRASSE\r\n12345, straße 12345", "ß #, #"),
        ("line-one\nline-two", ["a", "line-one", "line-two b"], ["a", "#", " b"]),
        ("4111111111111111", {"card": 4111111111111111}, {"card": "#"}),
        ("token-12345", "token-12346", "token-12346"),
    ],
)
def test_spellings(text, value, expected):
    fingerprint = fingerprint_of(text)
    erased = json.dumps(Eraser([fingerprint]).value(value))
    assert json.loads(erased.replace(placeholder(fingerprint), "#")) == expected


def test_the_command_counts_and_then_erases(command):
    store([Client().turn(f"The key is {SECRET}")])
    counted = command("purge", "--project", "default", "--dry-run", stdin=f"{SECRET}\n").stdout
    assert (counted, "zq7kite" in everything_stored()) == ("The text stands in 1 place.\n", True)
    assert "Erased it from 1 place" in command("purge", "--project", "default", stdin=f"\ufeff{SECRET}\r\n").stdout
    assert "zq7kite" not in everything_stored()
    assert "no project" in command("purge", "--project", "other", stdin=SECRET, status=2).stderr
    assert "too short" in command("purge", "--project", "default", stdin="", status=2).stderr


def test_the_page_counts_asks_and_erases(client):
    store([Client().turn(f"The key is {SECRET}")])
    address = f"/projects/{models.Project.objects.get().pk}/erase/"
    assert address in client.get("/search/", {"q": "something else"}).text
    assert "too short" in client.post(address, {"text": "key"}).text
    assert "Erase the text from 1 place" in client.post(address, {"text": SECRET}).text
    assert "zq7kite" in everything_stored()

    done = client.post(address, {"text": SECRET, "confirmed": "yes"}, follow=True)

    assert "erased from 1 place" in done.text
    assert "zq7kite" not in f"{done.text} {done.redirect_chain} {everything_stored()}".lower()


def test_a_text_that_stands_nowhere_is_reported_as_kept_out(client):
    store([Client().turn("Nothing secret here.")])
    address = f"/projects/{models.Project.objects.get().pk}/erase/"

    done = client.post(address, {"text": SECRET, "confirmed": "yes"}, follow=True)

    assert "The text was not found. It will not be stored if it arrives later." in done.text
    assert models.AuditEntry.objects.get().description == "Kept a text out of later imports."
