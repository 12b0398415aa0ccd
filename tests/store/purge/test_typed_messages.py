"""Text that stood only in a record's remainder is found after an upgrade, and can be removed like any other."""

import pytest

from compactview.reports.search.hits import Query, search
from compactview.reports.selection import Selection
from compactview.sources.claude_code.format import ClaudeCode
from compactview.sources.sessions.format import SessionFormat
from compactview.store import models
from compactview.store.derive import pending
from compactview.store.purge import erasing
from compactview.store.purge.purging import purge_message
from tests.builders import store
from tests.store.purge.test_purging import MARK, expire, figures, holding
from tests.transcripts import Session

pytestmark = pytest.mark.django_db

SECRET = f"{MARK}-4711"


@pytest.fixture(params=["imported", "upgraded"])
def lines(request, monkeypatch):
    session = Session()
    session.say("Fix it")
    session.call_tool("t1")
    for operation in ("enqueue", "popAll"):
        session.queue(operation, f"A draft about {SECRET}")
    session.queue("enqueue", f"Use {SECRET}")
    session.queue("remove")
    session.result("t1")
    session.reply()
    session.say("One last thing")
    if request.param == "upgraded":
        with monkeypatch.context() as patch:
            patch.setattr(ClaudeCode, "version", 0)
            patch.setattr(ClaudeCode, "extract", SessionFormat.extract)
            store(session.lines)
        assert holding() == {"Record.remainder"}
        pending.mark_outdated(models.RecordGroup.objects.all())
        pending.Analyst().settle()
    else:
        store(session.lines)
    return session.lines


def found(text):
    return [hit.entry for hit in search(Selection(), Query(text, "human"))[:]]


def test_it_is_searched_and_not_stored_twice(lines):
    assert [entry.position for text in (SECRET, "one last thing") for entry in found(text)] == [4, 6]
    store(lines)
    assert models.Record.objects.count() == 1


@pytest.mark.parametrize(
    "remove",
    [
        lambda: purge_message(*found(SECRET)),
        lambda: erasing.erase(models.Project.objects.get(), SECRET, "admin"),
        expire,
    ],
    ids=["purge", "erase", "retention"],
)
def test_it_can_be_removed_for_good(lines, remove):
    before = figures()["Entry"]
    remove()
    assert (holding(), figures()["Entry"]) == (set(), before)
    store([*lines, {"type": "mode", "sessionId": lines[0]["sessionId"]}])
    assert holding() == set()
