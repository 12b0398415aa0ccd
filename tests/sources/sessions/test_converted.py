"""What pi's and OpenCode's sessions get from the code that they share: following, export and purging."""

import json

import pytest

from compactview.sources.calls import CallReader
from compactview.sources.exports import export
from compactview.store import models
from compactview.store.archive import exporting
from compactview.store.purge import erasing
from compactview.store.purge.deleting import delete_conversation, delete_project
from compactview.store.purge.purging import purge_message
from tests.builders import check, log, store
from tests.sources.logs import read
from tests.sources.opencode import sessions as opencode
from tests.sources.pi import sessions as pi
from tests.store.purge.test_purging import MARK, expire, holding, untitled

SECRET = f"The word is {MARK}."


def pi_lines():
    session = pi.Session()
    session.message("system", sections={"rules": "Be brief."})
    session.user("Read the notes.", pi.PICTURE)
    session.reply({"type": "thinking", "thinking": "Hm.", "thinkingSignature": "s"}, pi.tool_call("a", path="notes.md"))
    result = session.result("a", SECRET, details={"copy": SECRET})
    session.reply("Read.")
    session.add("context_edit", targetId=result, replacement={"content": "[cut]"})
    session.add("usage", kind="cache_warm", provider="anthropic", model=pi.MODEL, usage=pi.usage())
    session.compact(session.turn("Go on."), usage=pi.usage())
    session.fail("529 Overloaded")
    session.turn("Finish.")
    return session.lines


def opencode_lines():
    session = opencode.Session()
    session.user("Read the notes.", opencode.PICTURE)
    pruned = {"compacted": session.now + 5500}
    session.reply(opencode.tool("a", SECRET, given={"filePath": "notes.md"}, metadata={"preview": SECRET}, time=pruned))
    session.reply("Read.")
    session.compact(session.turn("Go on."))
    session.assistant(error=opencode.api_error("Overloaded", 529))
    session.turn("Finish.")
    return [session.export]


@pytest.fixture(params=[pi_lines, opencode_lines])
def lines(request):
    return request.param()


def exported():
    return [json.loads(line) for line in export.lines(exporting.all_records())]


def test_an_export_gives_the_same_records(lines):
    records, _ = read(log(lines))
    again, reader = read(b"".join(export.lines(records)))
    assert ([record.key for record in again], reader.problems) == ([record.key for record in records], [])


def test_a_session_that_grows_line_by_line_changes_few_calls_and_ends_the_same(lines):
    (whole,), _ = read(log(lines))
    marker, *each = export.lines([whole])
    reader, current, replaced = CallReader(), {}, 0
    for number, line in enumerate(each, 1):
        records, _ = read(log([json.loads(marker) | {"line": number}]) + line)
        changes = reader.add(records)
        current = ({} if changes.starts_over else current) | {call.name: call for call in changes.calls}
        replaced = max(replaced, len(changes.replaced))
    at_once = CallReader().add([whole]).calls
    assert {name: (call.request_meaning, call.follows, call.usage) for name, call in current.items()} == {
        call.name: (call.request_meaning, call.follows, call.usage) for call in at_once
    }
    assert replaced <= 2


@pytest.mark.django_db
def test_the_store_agrees_with_check_and_knows_what_became_of_a_file(lines):
    assert store(lines) == check(lines)
    (file,) = models.Compaction.objects.get(kind="client").files
    assert (file["path"], file["fate"]) == ("notes.md", "dropped")


def purge():
    purge_message(models.Entry.objects.get(voice="tool"))


def erase():
    erasing.erase(models.Project.objects.get(), SECRET, "ada")


@pytest.mark.django_db
@pytest.mark.parametrize("remove", [purge, erase, expire])
def test_removed_text_stays_out_and_the_figures_stay(lines, remove):
    def numbers(report):
        return report["totals"], [each["compactions"] for each in untitled(report)["conversations"]]

    before = numbers(store(lines))
    assert holding()
    remove()
    assert (numbers(store(lines, "again.jsonl")), holding()) == (before, set())
    restored = exported()
    delete_project(models.Project.objects.get())
    assert (numbers(store(restored)), holding()) == (before, set())


@pytest.mark.django_db
def test_a_deleted_conversation_does_not_come_back(lines):
    store(lines)
    delete_conversation(models.Conversation.objects.get())
    assert (store(lines)["conversations"], holding()) == ([], set())
