"""Correct clients with habits that the generated ones lack. None of them gets an error or a warning."""

import pytest

from tests.analysis.clients import SUMMARIZE
from tests.builders import Client, assistant, compactions, findings, text, user

SAME = "The work so far."


def same_summary_trimmed(client):
    for _ in range(3):
        client.threshold(summary=SAME)
        del client.messages[:-1]
        client.talk(4)


def same_summary_untrimmed(client):
    for _ in range(3):
        client.threshold(summary=SAME)
        client.talk(4)


def same_summary_after_a_pause(client):
    for _ in range(3):
        client.threshold(summary=SAME, paused=True)
        client.messages = [client.messages[-1], *client.messages[-4:-1]]
        client.answer()
        client.talk(4)


def same_summary_and_a_rewind(client):
    client.threshold(summary=SAME)
    del client.messages[:-1]
    earlier = list(client.talk(4).messages)
    client.threshold(summary=SAME)
    del client.messages[:-1]
    client.talk(1).messages = earlier


def mock_with_one_block(client, keep=2):
    for _ in range(3):
        block = client.compact(client.messages[: len(client.messages) - keep], summary=SAME) | {"signature": "mock"}
        client.records[-1]["response"]["content"] = [block]
        client.swap(block, keep)
        client.talk(4)


def mock_with_one_block_and_no_tail(client):
    mock_with_one_block(client, keep=0)


def asks_twice_and_takes_the_first(client):
    block, _ = client.compact(client.messages[:-2]), client.compact(client.messages[:-2])
    client.swap(block, keep=2)


def asks_twice_and_takes_the_second(client):
    _, block = client.compact(client.messages[:-2]), client.compact(client.messages[:-2])
    client.swap(block, keep=2)


def prepares_the_next_summary_and_swaps_in_the_last(client):
    block = client.compact()
    client.talk(1).compact()
    client.swap(block, keep=2)


def joins_the_block_and_the_question(client):
    client.messages = [user(client.compact(), "And now?")]
    client.answer()


def joins_the_block_and_a_kept_reply(client):
    client.messages = [assistant(client.compact(client.messages[:-1]), *client.messages[-1]["content"])]


def compacts_inside_a_tool_loop(client):
    calls = [{"type": "tool_use", "id": name, "name": "read", "input": {"path": name}} for name in "ab"]
    client.turn(reply=calls, stop_reason="tool_use")
    client.messages.append(user(*({"type": "tool_result", "tool_use_id": name, "content": "ok"} for name in "ba")))
    client.swap(client.compact(client.messages[:-2]), keep=2)
    client.answer()


def prefills(client):
    client.swap(client.compact())
    record = client.send([*client.messages, user("As JSON"), assistant("{")], '"answer": "a long one, in many words"}')
    client.messages += [user("As JSON"), assistant("{" + record["response"]["content"][0]["text"])]


def shortens_the_kept_reply(client):
    client.swap(client.compact(client.messages[:-2]), keep=2)
    client.messages[-1] = assistant(text("This is answer […]"))


def regenerates_after_the_swap(client):
    client.swap(client.compact(client.messages[:-2]), keep=2)
    del client.messages[-1]
    client.answer()


def forks_workers_from_one_summary(client):
    block = client.compact()
    for _ in range(3):
        client.swap(block)
        client.talk(2)


def loses_the_connection_and_asks_again(client):
    record = client.fail(status=None, compaction=SUMMARIZE)
    record["response"]["error"] = {"type": "connection_error", "message": "ReadTimeout"}
    client.swap(client.compact())


def played(habit, **fields):
    client = Client(**fields).talk(3)
    habit(client)
    return client.talk(3).records


@pytest.mark.parametrize("fields", [{}, {"conversation": "c", "start": None}], ids=["dated", "labelled"])
@pytest.mark.parametrize(
    "habit",
    [
        *(same_summary_trimmed, same_summary_untrimmed, same_summary_after_a_pause, same_summary_and_a_rewind),
        *(mock_with_one_block, mock_with_one_block_and_no_tail, asks_twice_and_takes_the_first),
        *(asks_twice_and_takes_the_second, prepares_the_next_summary_and_swaps_in_the_last),
        *(joins_the_block_and_the_question, joins_the_block_and_a_kept_reply, compacts_inside_a_tool_loop, prefills),
        *(shortens_the_kept_reply, regenerates_after_the_swap, forks_workers_from_one_summary),
        loses_the_connection_and_asks_again,
    ],
)
def test_an_unusual_but_correct_client_raises_no_alarm(habit, fields):
    assert [found["message"] for found in findings(played(habit, **fields)) if found["severity"] != "info"] == []


def test_each_of_several_equal_blocks_has_its_own_swap():
    assert [found["messages_kept"] for found in compactions(played(mock_with_one_block))] == [2, 2, 2]


def test_a_lost_connection_is_not_quoted_as_the_api():
    (found,) = findings(played(loses_the_connection_and_asks_again))
    assert "The client reported: “ReadTimeout”" in found["message"]
