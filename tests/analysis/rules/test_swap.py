"""The mistakes that the API answers with HTTP 200."""

from datetime import timedelta

import pytest

from tests.builders import START, Client, assistant, codes, findings, user


@pytest.fixture
def client():
    return Client().talk(3)


def only(client):
    (finding,) = findings(client.records)
    return finding


def test_a_block_left_out_is_one_finding_for_all_later_calls(client):
    client.compact(client.messages[:-2])
    del client.messages[:-2]
    found = only(client.talk(3))
    assert (found["code"], found["severity"], found["line"]) == ("block-dropped", "error", 5)
    assert "3 calls" in found["message"]


def test_a_window_that_slides_past_the_block_drops_it(client):
    client.swap(client.compact())
    del client.talk(2).messages[0]
    assert codes(client.talk(1).records) == ["block-dropped"]


@pytest.mark.parametrize(("prompt", "expected"), [({}, [("block-dropped", "warning")]), ({"system": "Other."}, [])])
def test_a_fresh_start_under_the_label_is_a_warning_only_with_the_same_prompt(prompt, expected):
    client = Client(conversation="job").talk(3)
    client.compact()
    client.send([user("Go on.")], **prompt)
    assert [(found["code"], found["severity"]) for found in findings(client.records)] == expected


def test_a_branch_from_before_the_swap_may_slide_its_window(client):
    earlier = list(client.messages)
    client.swap(client.compact())
    client.talk(1).messages = earlier
    del client.talk(1).messages[:-2]
    assert codes(client.talk(2).records) == []


def test_a_side_call_on_the_last_turn_drops_nothing(client):
    client.swap(client.compact())
    client.talk(2).send([*client.messages[-2:], user("A title?")], system="You write titles.")
    assert codes(client.records) == []


def test_a_thread_carries_the_block(client):
    client.swap(client.compact())
    previous = client.turn(thread={"type": "create"})["response"]["id"]
    client.send([user("More.")], thread={"type": "continue", "previous_message_id": previous})
    assert codes(client.records) == []


@pytest.mark.parametrize(("later", "expected"), [(0, []), (1, []), (2, ["summary-unused"])])
def test_a_summary_is_unused_from_the_second_call_without_it(client, later, expected):
    client.compact()
    assert codes(client.talk(later).records) == expected


def test_calls_that_start_before_the_summary_arrives_do_not_leave_it_unused(client):
    client.compact()
    client.records[-1]["duration_ms"] = 600_000
    assert codes(client.talk(3).records) == []


def test_a_late_swap_withdraws_the_unused_summary(client):
    block = client.compact()
    assert "may still be pending" in only(client.talk(3))["message"]
    client.swap(block, keep=6)
    assert codes(client.talk(1).records) == []


def test_stripping_every_threshold_block_is_one_finding(client):
    for _ in range(3):
        client.threshold()
        del client.messages[-1]["content"][0]
    assert codes(client.talk(1).records) == ["summary-unused"]


def test_history_after_the_block_costs_more_with_each_call(client):
    client.swap(client.compact(), keep=6)
    first, later = only(client.talk(1)), only(client.talk(2))
    assert (later["code"], later["id"], later["line"]) == ("history-after-block", first["id"], 5)
    assert 0 < first["cost_usd"] < later["cost_usd"] < 3 * 0.003
    assert "6 messages" in later["message"]
    assert "over 3 calls" in later["message"]


def test_history_after_the_block_has_no_cost_without_a_price(client):
    client.parameters["model"] = "unheard-of"
    client.swap(client.compact(), keep=6)
    assert only(client.talk(1))["cost_usd"] is None


def test_saying_the_same_again_is_no_history():
    client = Client()
    for _ in range(3):
        client.turn("Go on.", reply="Done.")
    client.swap(client.compact())
    for _ in range(3):
        client.turn("Go on.", reply="Done.")
    assert codes(client.records) == []


def test_a_kept_tail_may_read_like_a_summarised_turn(client):
    client.turn("Go on.", reply="Done.")
    client.talk(1).turn("Go on.", reply="Done.")
    client.swap(client.compact(client.messages[:-2]), keep=2)
    assert codes(client.talk(1).records) == []


@pytest.mark.parametrize(("put_back", "expected"), [(3, []), (7, ["history-after-block"])])
def test_turns_may_be_put_back_after_a_pause_while_older_ones_are_gone(client, put_back, expected):
    client.threshold(paused=True)
    client.messages = [client.messages[-1], *client.messages[-1 - put_back : -1]]
    client.answer()
    assert codes(client.records) == expected


def test_a_gap_between_the_summary_and_the_tail_has_vanished(client):
    client.swap(client.compact(client.messages[:2]), keep=2)
    found = only(client.talk(2))
    assert (found["code"], found["line"]) == ("messages-vanished", 5)
    assert found["message"].startswith("2 messages vanished")


def test_turns_taken_while_the_summary_was_written_have_vanished(client):
    block = client.compact()
    client.talk(1).swap(block)
    assert codes(client.talk(1).records) == ["messages-vanished"]


def test_a_forgotten_tail_looks_like_a_rewind(client):
    client.swap(client.compact(client.messages[:4]))
    assert codes(client.talk(1).records) == []


def test_a_history_cut_at_a_null_block_has_vanished(client):
    client.threshold(failed=True)
    del client.messages[:-1]
    assert sorted(codes(client.talk(2).records)) == ["messages-vanished", "no-summary"]


@pytest.mark.parametrize(("swapped", "expected"), [(True, ["thinking-invalidated"]), (False, [])])
def test_dropped_thinking_counts_only_after_a_swap(client, swapped, expected):
    if swapped:
        client.swap(client.compact(client.messages[:4]), keep=2)
    for _ in range(2):
        client.turn()["response"]["input_transformations"] = [{"type": "thinking_dropped"}]
    assert codes(client.records) == expected


def test_a_turn_started_with_the_compaction_request_may_be_abandoned(client):
    block = client.compact()
    client.now = START + timedelta(minutes=3)
    client.talk(1).send([assistant(block), user("Something else.")])
    assert codes(client.records) == []
