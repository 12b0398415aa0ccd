"""What stands after a session's last reply is kept, shown and resumed with, but is no call."""

import pytest

from compactview.analysis.pipeline import Analysis
from compactview.repair.resume.requests import Resumption
from compactview.store import models
from tests.builders import store
from tests.history.test_typed import SAID
from tests.sources.claude_code.test_builder import Follower
from tests.transcripts import Session, calls, conversation


def rejected():
    session = Session()
    session.say("Tidy up")
    session.call_tool("t1", "Edit", file_path="/shop/cart.py")
    session.say([{"type": "tool_result", "tool_use_id": "t1", "is_error": True, "content": f"{SAID}not that file"}])
    return session


def test_resume_sends_the_recorded_rejection():
    (review,) = Analysis(calls(rejected().lines)).reviews
    last = Resumption(review).request().body["messages"][-1]
    assert last["content"][0]["content"].endswith("not that file")
    assert review.conversation.totals.calls == 1


def test_a_session_without_a_reply_is_a_conversation_without_calls():
    session, follower = Session(), Follower()
    follower.append("main.jsonl", [session.say("Is anybody there?")])
    found = conversation(session.lines)
    assert (found.title, found.totals.calls, found.totals.unknown_calls) == ("Is anybody there?", 0, 0)
    follower.append("main.jsonl", [session.reply()])
    follower.assert_agrees()
    assert len(follower.calls) == 1


def test_a_session_of_nothing_but_commands_is_no_conversation():
    session = Session()
    session.command(name="exit")
    assert calls(session.lines) == []


@pytest.mark.django_db
def test_a_last_rejection_is_shown_as_the_users_and_keeps_its_address(client):
    session = rejected()
    store(session.lines)
    entry = models.Entry.objects.get(position=3)
    page = client.get(entry.conversation.get_absolute_url()).text
    assert (entry.voice, "Rejected Edit" in page, "not that file" in page) == ("human", True, True)
    session.reply()
    store(session.lines)
    assert "not that file" in client.get(entry.get_absolute_url()).text


@pytest.mark.django_db
def test_a_rejected_edit_wrote_no_file():
    session = rejected()
    session.compact()
    store(session.lines)
    assert models.Compaction.objects.get().files == []


@pytest.mark.django_db
def test_the_page_of_a_session_without_a_reply_shows_what_was_typed(client):
    session = Session()
    session.say("Is anybody there?")
    session.queue("enqueue", "Hello?")
    store(session.lines)
    page = client.get(models.Conversation.objects.get().get_absolute_url()).text
    assert all(text in page for text in ("No call was recorded", "Hello?", "Typed while the agent was working"))
