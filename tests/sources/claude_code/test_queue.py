"""Messages typed during a turn enter the history once, where the model first read them."""

from datetime import timedelta

import pytest

from tests.transcripts import Session, calls, outline

TYPED = "Leave the tests alone"


def working():
    session = Session()
    session.say("Fix it")
    session.call_tool("t1")
    return session


def history(session):
    session.reply()
    return outline(calls(session.lines)[-1])


@pytest.mark.parametrize("removed_first", [True, False])
def test_a_removed_message_follows_the_tool_result(removed_first):
    session = working()
    session.queue("enqueue", TYPED)
    steps = [lambda: session.queue("remove"), lambda: session.result("t1")]
    for step in steps if removed_first else reversed(steps):
        step()
    assert history(session) == ["Fix it", "t1", "t1 done", TYPED]
    assert calls(session.lines)[-1].context.message.typed[0].kind == "mid-turn"


def test_a_reply_that_was_written_late_had_not_read_it():
    session = Session()
    session.say("Fix it")
    session.queue("enqueue", TYPED)
    session.queue("remove")
    session.call_tool("t1")["timestamp"] = (session.now - timedelta(seconds=2)).isoformat()
    session.result("t1")
    assert history(session) == ["Fix it", "t1", "t1 done", TYPED]


@pytest.mark.parametrize("order", ["remove attach", "attach remove", "dequeue say"])
def test_a_message_with_a_line_of_its_own_is_not_doubled(order):
    session = working()
    session.queue("enqueue", TYPED)
    session.result("t1")
    steps = {"attach": lambda: session.attach("queued_command", prompt=TYPED), "say": lambda: session.say(TYPED)}
    for step in order.split():
        steps[step]() if step in steps else session.queue(step)
    assert history(session).count(TYPED) == 1
    assert not calls(session.lines)[-1].trailing


@pytest.mark.parametrize(
    "before",
    [
        [("enqueue", "Never mind"), ("popAll", "Never mind")],
        [("enqueue", "/config"), ("remove",)],
        [("enqueue", '{"task_id": "b1"}')],
        [("enqueue", "<task-notification>Done</task-notification>")],
    ],
)
def test_what_was_withdrawn_or_is_the_clients_is_left_out(before):
    session = working()
    for operation in [*before, ("enqueue", TYPED), ("remove",)]:
        session.queue(*operation)
    session.result("t1")
    assert history(session) == ["Fix it", "t1", "t1 done", TYPED]


def test_repeated_history_and_a_fork_do_not_repeat_it():
    session = working()
    session.queue("enqueue", TYPED)
    session.queue("remove")
    session.result("t1")
    session.reply()
    session.lines += session.lines
    fork = session.fork().talk(1)
    assert outline(calls(session.lines, fork.lines)[-1]).count(TYPED) == 1


def test_a_message_still_in_the_queue_ends_the_session():
    session = working()
    session.queue("enqueue", TYPED)
    assert [message.text for message in calls(session.lines)[-1].trailing] == [TYPED]
