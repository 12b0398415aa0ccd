from itertools import permutations

import pytest

from compactview.history.calls import ToolCall
from compactview.sources.calls import CallReader
from compactview.store.models import Conversation
from compactview.store.purge import purging
from tests.builders import log, usage
from tests.transcripts import Session, calls, conversation, outline, read

HAIKU = "claude-haiku-4-5"
TASK = "Count the ovens"


def delegating(*, reports=True, result=None):
    """A session and the file of its subagent, which makes two calls with tools and then answers."""
    session = Session()
    session.say("How many ovens are there?")
    session.call_tool("start", "Agent", id="msg_start", prompt=TASK)
    agent = session.subagent("scout")
    agent.say(TASK)
    for tool in ("a", "b"):
        block = {"type": "tool_use", "id": tool, "name": "Grep", "input": {"pattern": f"oven-{tool}"}}
        agent.reply(block, id=f"msg_{tool}", model=HAIKU, used=usage(2000, 1), stop_reason=None)
        agent.result(tool)
    for line in agent.lines if reports else ():
        session.report_progress(line, "start")
    agent.reply("Three ovens.", id="msg_c", model=HAIKU)
    session.result("start", toolUseResult={"agentId": "scout"} if result is None else result)
    session.reply("Three.", id="msg_end")
    return session, agent


def by_name(*files):
    return {call.name: call for call in calls(*files)}


def test_calls_in_progress_lines_count_as_a_thread_of_their_own():
    found = by_name(delegating()[0].lines)
    assert {name: (call.agent, call.follows) for name, call in found.items()} == {
        "msg_start": ("", ""),
        "msg_a": ("scout", ""),
        "msg_b": ("scout", "msg_a"),
        "msg_end": ("", "msg_start"),
    }
    assert (found["msg_b"].model, found["msg_b"].usage.top_level.input) == (HAIKU, 2000)
    assert outline(found["msg_b"]) == [TASK, "a", "a done"]
    assert outline(found["msg_end"]) == ["How many ovens are there?", "start", "start done"]
    assert (found["msg_a"].started_by, found["msg_start"].unrecorded_subagents) == (ToolCall("msg_start", "start"), 0)


@pytest.mark.parametrize("other_uuids", [False, True])
def test_they_count_once_beside_the_subagents_file_in_any_order(other_uuids):
    session, agent = delegating()
    for line in session.lines:
        if other_uuids and line["type"] == "progress":
            line["data"]["message"]["uuid"] += "x"
    for files in permutations([session.lines, agent.lines]):
        found = conversation(*files)
        assert (found.totals.calls, found.totals.input) == (5, 7000)
        assert all(step.complete for step in found.steps)


def test_a_growing_session_is_not_read_again_for_its_progress_lines():
    lines, reader, current = delegating()[0].lines, CallReader(), {}
    for number, line in enumerate(lines):
        changes = reader.add(read([line]))
        # The first reply takes the place of the stand-in for a session without one.
        assert not (number > 1 and changes.starts_over)
        current |= {call.name: call for call in changes.calls if not call.is_unanswered}
    describe = lambda call: (outline(call), call.follows, call.started_by, call.unrecorded_subagents, call.usage)  # noqa: E731
    assert {name: describe(call) for name, call in current.items()} == {
        name: describe(call) for name, call in by_name(lines).items()
    }


@pytest.mark.parametrize("result", [{"agentId": "scout"}, {"status": "teammate_spawned"}, {"totalTokens": 9}])
def test_a_subagent_without_calls_is_unrecorded_until_its_file_arrives(result):
    session, agent = delegating(reports=False, result=result)
    reader, records = CallReader(), read(session.lines, agent.lines)
    assert [call.unrecorded_subagents for call in reader.add(records[:1]).calls] == [1, 0]
    later = {call.name: call for call in reader.add(records[1:]).calls}
    assert (later["msg_start"].unrecorded_subagents, later["msg_a"].started_by) == (0, ToolCall("msg_start", "start"))


def test_a_subagent_that_was_not_allowed_to_start_is_not_missed():
    session = Session()
    session.say("Go")
    session.call_tool("start", "Agent", prompt=TASK)
    session.say([{"type": "tool_result", "tool_use_id": "start", "content": "No such agent", "is_error": True}])
    assert [call.unrecorded_subagents for call in calls(session.lines)] == [0]


@pytest.mark.parametrize("inner", [None, "text", {"type": "assistant"}, {"type": "user", "message": {"content": 3}}])
def test_a_damaged_progress_line_is_no_call(inner):
    session = Session().talk(1)
    session.add("progress", data={"message": inner})
    assert len(calls(session.lines)) == 1


def test_a_purge_reaches_a_subagents_text_and_keeps_its_calls(command):
    command("import", command.write("session.jsonl", log(delegating()[0].lines).decode()))
    before = command.json("report")["totals"]
    purging.purge_message(Conversation.objects.get().entry_set.filter(agent="scout", is_reply=True).first())
    exported = command("export").stdout
    assert ("oven-a" in exported, "oven-b" in exported) == (False, True)
    assert command.json("report")["totals"] == before
    assert command.json("check", command.write("export.jsonl", exported))["totals"] == before
