"""Reading a session a few lines at a time gives the same calls as reading it at once, and costs only those lines."""

import io
from dataclasses import fields

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compactview.history.calls import Boundary, Call
from compactview.history.contexts import Context
from compactview.history.messages import Message
from compactview.sources.calls import CallReader, read_calls
from compactview.sources.claude_code.replay import Replay
from compactview.sources.files.following import Position
from compactview.sources.reader import Reader
from tests.builders import log, usage
from tests.transcripts import Session


def plain(value):
    if isinstance(value, Call | Boundary):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Context | Message):
        return value.key
    return [*map(plain, value)] if isinstance(value, tuple) else value


class Follower:
    """Applies each change to what it holds, as the analysis does."""

    def __init__(self):
        self.reader, self.records, self.counts = CallReader(), [], {}
        # Each call, with what it said when it was returned.
        self.calls = {}

    def append(self, file, lines):
        start = Position(line=self.counts.get(file, 0) + 1)
        self.counts[file] = start.line - 1 + len(lines)
        new = list(Reader(io.BytesIO(log(lines)), file, start=start))
        for record in new:
            record.sequence = len(self.records)
            self.records.append(record)
        changes = self.reader.add(new)
        assert all(plain(call) == said for call, said in self.calls.items())
        assert {call.name for call in changes.replaced} <= {call.name for call in changes.calls}
        for call in list(self.calls) if changes.starts_over else changes.replaced:
            del self.calls[call]
        self.calls |= {call: plain(call) for call in changes.calls}
        return changes

    def assert_agrees(self):
        def in_order(calls):
            return sorted(calls, key=lambda call: (call["name"], call["origin"]))

        assert in_order(self.calls.values()) == in_order(map(plain, read_calls(self.records)))


def use_tools(session):
    first = session.call_tool(f"a{session.tip}")
    response, one = first["message"]["id"], first["message"]["content"][0]["id"]
    session.add("progress")
    session.result(one)
    session.call_tool(f"b{one}", id=response)
    session.result(f"b{one}")


def finish_reply_later(session):
    first = session.reply("Thinking", stop_reason=None, used=usage() | {"output_tokens": 1})
    session.reply("Answer", id=first["message"]["id"])


def compact_by_command(session):
    session.compact(trigger="manual")
    session.command("Keep the plan")


def fail_to_compact(session):
    session.command("Be brief")
    session.say("<local-command-stderr>Error during compaction: too long</local-command-stderr>")


def compact_in_subagent(session):
    writer = session.subagent(f"acompact-{session.tip}").talk(1)
    session.compact()
    return writer


def rewind(session):
    session.tip = session.lines[len(session.lines) // 2].get("uuid") if session.lines else None


def type_mid_turn(session):
    session.queue("enqueue", f"Also {session.tip}")
    use_tools(session)
    session.queue("remove")


def write_parent_late(session):
    session.talk(1)
    session.lines[-2:] = reversed(session.lines[-2:])


ACTIONS = [
    use_tools,
    finish_reply_later,
    compact_by_command,
    fail_to_compact,
    compact_in_subagent,
    rewind,
    type_mid_turn,
    write_parent_late,
    lambda session: session.talk(1),
    lambda session: session.attach("file", filename="plan.md"),
    lambda session: session.compact(keep=[line for line in session.lines[-2:] if "uuid" in line]),
    lambda session: session.boundary(),
    lambda session: session.say("Old summary", isCompactSummary=True),
    lambda session: session.lines.extend(session.lines[-3:]),
    lambda session: session.end_turn(usage(), (200 * len(session.lines), 100 * len(session.lines))),
    lambda session: session.subagent(f"helper-{session.tip}").talk(2),
    lambda session: session.fork().talk(1),
]


@settings(max_examples=5 * settings().max_examples, deadline=None)
@given(st.lists(st.sampled_from(ACTIONS), min_size=3, max_size=10), st.booleans(), st.randoms(use_true_random=True))
def test_any_split_and_any_order_of_files_gives_the_same_calls(actions, with_stream, random):
    session = Session()
    others = [made for action in actions if isinstance(made := action(session), Session) and made is not session]
    files = [session.lines, *(other.lines for other in others), session.stream if with_stream else []]
    unread = {f"{number}.jsonl": lines for number, lines in enumerate(files) if lines}
    follower = Follower()
    while unread:
        file, count = random.choice(list(unread)), random.choice([1, 1, 1, 2, 5])
        follower.append(file, unread[file][:count])
        follower.assert_agrees()
        unread = {name: rest for name, lines in unread.items() if (rest := lines[count if name == file else 0 :])}


def test_a_call_does_not_take_its_model_from_a_fork_that_was_read_first():
    session, follower = Session(), Follower()
    session.compact()
    fork = session.fork().talk(1)
    session.attach("file", filename="plan.md")
    follower.append("main.jsonl", session.lines)
    follower.append("fork.jsonl", fork.lines)
    read = len(session.lines)
    fail_to_compact(session)
    follower.append("main.jsonl", session.lines[read:])
    follower.assert_agrees()
    assert [call.model for call in follower.calls if call.boundary and call.boundary.kind == "failure"] == [""]


@pytest.mark.parametrize("action", [use_tools, finish_reply_later, compact_by_command, fail_to_compact])
def test_a_line_appended_to_a_long_session_with_a_subagent_replays_only_the_last_few(action, monkeypatch):
    session, follower = Session().talk(30), Follower()
    follower.append("main.jsonl", session.lines)
    assert not follower.append("agent.jsonl", session.subagent("helper").talk(3).lines).starts_over
    replayed, read = [], Replay.read
    monkeypatch.setattr(Replay, "read", lambda self, line: (replayed.append(line), read(self, line)))
    action(session)
    for line in session.lines[60:]:
        replayed.clear()
        changes = follower.append("main.jsonl", [line])
        assert not changes.starts_over
        assert 1 <= len(replayed) <= 5
        assert len(changes.calls) <= 2
    follower.assert_agrees()


def test_a_tool_result_trails_the_call_that_asked_for_it_until_the_next_one():
    session, follower = Session().talk(1), Follower()
    session.call_tool("toolu_1")
    follower.append("main.jsonl", session.lines)
    (asked,) = follower.append("main.jsonl", [session.result("toolu_1")]).calls
    assert [list(message.tool_results) for message in asked.trailing] == [["toolu_1"]]
    assert [call.trailing for call in follower.append("main.jsonl", [session.reply()]).calls] == [(), ()]


def test_the_file_of_a_fork_starts_over():
    session, follower = Session().talk(2), Follower()
    follower.append("main.jsonl", session.lines)
    changes = follower.append("fork.jsonl", session.fork().talk(1).lines)
    assert (changes.starts_over, [len(call.sessions) for call in changes.calls]) == (True, [2, 2, 2])
