from copy import deepcopy

import pytest

from tests.builders import Client, assistant, check, compaction, compactions, reviews, user

SUMMARY = "The user is moving the shop to a new host, and the database is already copied. " * 4


def sizes(*clients):
    records = [record for client in clients for record in client.records]
    return sorted(conversation["calls"] for conversation in check(records)["conversations"])


def test_a_thread_continues_the_call_that_it_names():
    client = Client()
    previous = client.turn()["response"]["id"]
    client.send([user("Next.")], thread={"type": "continue", "previous_message_id": previous})
    (review,) = reviews(client.records)
    step = review.conversation.steps[1]
    assert (list(step.sent), step.complete) == ([1, 2, 3], True)


def test_a_thread_whose_start_was_not_recorded_is_incomplete():
    client = Client().talk(1)
    client.send([user("Next.")], thread={"type": "continue", "previous_message_id": "msg_elsewhere"})
    assert [review.conversation.steps[0].complete for review in reviews(client.records)] == [True, False]


@pytest.mark.parametrize("change", [{}, {"content": "Reworded."}, {"signature": None}])
def test_a_block_is_found_by_its_signature_or_its_text(change):
    client = Client().talk(2)
    client.swap(client.compact() | change)
    client.turn(context=300)
    assert sizes(client) == [4]
    assert compaction(client.records)["tokens_after"] == 300


def test_a_block_from_elsewhere_links_nothing():
    client = Client().talk(2)
    client.swap(client.compact() | {"content": "Another summary.", "signature": "another"})
    client.turn()
    assert sizes(client) == [1, 3]


def test_a_shared_opening_does_not_join_conversations():
    clients = [Client(), Client()]
    for client in clients:
        client.turn("Review this pull request.")
        client.turn("Go on.")
    assert sizes(*clients) == [2, 2]


def test_conversations_that_open_with_the_same_exchange_stay_apart():
    clients = [Client(), Client()]
    for client in clients:
        client.turn("Hello", reply="Hello! How can I help?")
        client.talk(2)
    assert sizes(*clients) == [3, 3]


def test_a_short_reply_counts_only_with_the_messages_before_it():
    client, other = Client(), Client()
    client.turn("Delete the cache.", reply="Done.")
    client.turn()
    other.send([user("Book the flight."), assistant("Done."), user("Thanks.")])
    assert sizes(client, other) == [1, 2]


def test_a_long_reply_links_a_sliding_window():
    client = Client().talk(3)
    del client.messages[:4]
    assert sizes(client.talk(1)) == [4]


def test_a_tool_use_id_links_an_edited_reply():
    client = Client()
    call = {"type": "tool_use", "id": "toolu_1", "name": "read", "input": {"path": "a.txt"}}
    client.turn(reply=["Reading.", call])
    client.send(
        [user("Other."), assistant(call | {"input": {}}), user({"type": "tool_result", "tool_use_id": "toolu_1"})]
    )
    assert sizes(client) == [2]


def test_respelled_messages_keep_their_place():
    client = Client()
    client.turn("Hello", reply=[{"type": "thinking", "thinking": "Hm.", "signature": "s"}, "Hi."])
    cached = {"type": "text", "text": "Hi.", "citations": None, "cache_control": {"type": "ephemeral"}}
    client.send([{"content": "Hello", "role": "user"}, assistant(cached), user("Go on.")])
    (review,) = reviews(client.records)
    assert len(review.conversation.timeline.entries) == 4


def test_a_gap_in_the_log_is_bridged_by_an_earlier_reply():
    client = Client().talk(4)
    del client.records[1:3]
    assert sizes(client) == [2]


def test_a_rewind_is_a_branch():
    client = Client().talk(3)
    del client.messages[2:]
    (review,) = reviews(client.talk(1).records)
    assert [review.conversation.starts_branch(step) for step in review.conversation.steps] == [
        False,
        False,
        False,
        True,
    ]


def test_a_retry_joins_the_request_that_failed():
    client = Client()
    for call in (client.fail, client.fail, client.send):
        call([user("Start.")])
    assert sizes(client) == [3]


def test_repeating_a_request_that_succeeded_starts_another_conversation():
    client = Client()
    for call in (client.send, client.send, client.fail):
        call([user("Start.")])
    assert sizes(client) == [1, 1, 1]


def test_a_label_joins_calls_that_share_nothing_else():
    assert sizes(Client(conversation="a").talk(1), Client(conversation="a").talk(2), Client().talk(1)) == [1, 3]


def test_different_labels_never_join_even_through_an_unlabelled_call():
    client = Client().talk(3)
    client.records[0]["conversation"], client.records[2]["conversation"] = "a", "b"
    assert sizes(client) == [1, 2]


@pytest.mark.parametrize(
    ("turns_before", "summary", "opening", "joined"),
    [
        pytest.param(1, SUMMARY, f"So far: {SUMMARY} Go on.", True, id="summary"),
        pytest.param(0, SUMMARY, f"So far: {SUMMARY} Go on.", False, id="writer had one message"),
        pytest.param(1, "All is copied.", "So far: All is copied.", False, id="short reply"),
        pytest.param(1, SUMMARY, f"So far: {SUMMARY[:150]}", False, id="quoted in part"),
    ],
)
def test_a_long_reply_in_a_first_message_is_a_summary(turns_before, summary, opening, joined):
    client = Client().talk(turns_before)
    client.turn("Sum up.", reply=summary)
    client.send([user(opening)])
    assert len(sizes(client)) == (1 if joined else 2)
    assert len(compactions(client.records)) == joined


def test_a_quoted_reply_is_no_summary_while_the_old_messages_are_sent():
    client = Client().talk(1)
    client.turn("Sum up.", reply=SUMMARY)
    client.send([user(f"Grade this: {SUMMARY}"), client.messages[0]])
    assert compactions(client.records) == []


def test_undated_calls_are_linked_in_any_file_order():
    client = Client(start=None).talk(3)
    client.records.reverse()
    (review,) = reviews(client.records)
    assert [step.call.origin.line for step in review.conversation.steps] == [3, 2, 1]


def test_a_response_recorded_twice_is_one_call():
    client = Client().talk(2)
    client.records.insert(0, {"response": client.records[1]["response"]})
    assert sizes(client) == [2]


def test_one_response_id_with_different_requests_is_two_calls():
    client = Client().talk(2)
    client.records[1]["response"]["id"] = client.records[0]["response"]["id"]
    assert sizes(client) == [2]


def test_failures_are_one_call_only_when_their_times_agree():
    client = Client()
    client.records.append(deepcopy(client.fail([user("Start.")])))
    assert sizes(client) == [1]
    client.fail([user("Start.")])
    assert sizes(client) == [2]


@pytest.mark.parametrize("wrapping", ["{before} {summary}", "{summary} {after}"])
def test_a_summary_is_found_at_either_end_of_a_long_message(wrapping):
    summary = " ".join(f"Step {number} of the move is done, and was checked." for number in range(200))
    client = Client().talk(1)
    client.turn("Sum up.", reply=summary)
    client.send([user(wrapping.format(summary=summary, before="A rule. " * 500, after="A task. " * 500))])
    assert compaction(client.records)["kind"] == "client"
