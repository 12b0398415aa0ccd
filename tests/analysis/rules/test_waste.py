"""The model costs $3 a million tokens in, $15 out, and $0.30 from the cache."""

from datetime import timedelta

import pytest

from compactview.analysis.rules import RULES
from tests.builders import THRESHOLD, Client, findings, usage

CACHED = usage(0, 100, cache_write=100_000)


def mistakes(records):
    return [found for found in findings(records) if RULES[found["code"]].group in ("waste", "swap")]


def codes(records):
    return [found["code"] for found in mistakes(records)]


def only(client, code):
    (finding,) = mistakes(client.records)
    assert finding["code"] == code
    return finding


def looping(summaries, calls_between):
    client = Client().talk(2)
    for _ in range(summaries):
        client.swap(client.compact())
        client.use_tool("x" * 5_000, name="read_log")
        client.talk(calls_between - 2)
    return client


@pytest.mark.parametrize("summaries", [3, 5])
def test_a_loop_is_one_finding_that_costs_every_summary_but_the_first(summaries):
    found = only(looping(summaries, 2), "compaction-loop")
    assert found["cost_usd"] == pytest.approx((summaries - 1) * (2_000 * 3 + 200 * 15) / 1e6)
    assert "a result of read_log" in found["message"]


@pytest.mark.parametrize(("summaries", "calls_between"), [(2, 2), (4, 3)])
def test_two_summaries_or_spaced_ones_are_no_loop(summaries, calls_between):
    assert codes(looping(summaries, calls_between).records) == []


@pytest.mark.parametrize(("left", "blamed"), [(900, "the summary itself"), (100, "message #")])
def test_a_long_summary_is_blamed_only_if_it_fills_the_context(left, blamed):
    client = Client().talk(2)
    for number in range(3):
        client.swap(client.compact(summary=f"Summary {number}. " * 100))
        client.talk(1, context=left).talk(1, context=1_000)
    assert blamed in only(client, "compaction-loop")["message"]


def test_asking_three_times_for_the_same_summary_is_no_loop():
    client = Client().talk(2)
    client.swap([client.compact() for _ in range(3)][-1])
    assert codes(client.talk(1).records) == []


@pytest.mark.parametrize(
    ("change", "named", "dollars"),
    [
        ({"system": "Summarise."}, "in its system prompt", 0.3 - 0.03),
        ({"tools": [{"name": "search"}]}, "in its tools", 0.3 - 0.03),
        ({"model": "claude-haiku-4-5"}, "in its model", 0.1 - 0.03),
        ({}, "does not show what changed", 0.3 - 0.03),
    ],
)
def test_a_cache_miss_names_what_changed_and_costs_the_difference(change, named, dollars):
    client = Client().talk(1, used=CACHED)
    client.compact(context=100_000, **change)
    found = only(client, "compaction-cache-miss")
    assert named in found["message"]
    assert found["cost_usd"] == pytest.approx(dollars)


def hourly(tokens):
    return CACHED | {"cache_creation": {"ephemeral_1h_input_tokens": tokens}}


@pytest.mark.parametrize(
    ("before", "minutes", "expected"),
    [
        (CACHED, 10, []),
        (hourly(100_000), 10, ["compaction-cache-miss"]),
        (hourly(100_000), 70, []),
        (hourly(3_000), 10, []),
        (usage(97_000, cache_read=3_000), 0, []),
    ],
    ids=["expired", "hourly", "hourly expired", "only the system prompt hourly", "only the system prompt cached"],
)
def test_a_miss_needs_a_live_cache_of_the_history(before, minutes, expected):
    client = Client().talk(1, used=before)
    client.now += timedelta(minutes=minutes)
    client.compact(context=100_000)
    assert codes(client.records) == expected


def test_without_times_the_cache_may_have_expired():
    client = Client(start=None).talk(1, used=CACHED)
    client.compact(context=100_000)
    assert codes(client.records) == []


def test_a_summary_call_that_reports_next_to_no_input_missed_nothing():
    client = Client().talk(1, used=CACHED)
    client.compact(context=150)
    assert codes(client.records) == []


def test_a_call_made_while_the_summary_was_written_is_not_the_call_before():
    client = Client().talk(2, used=CACHED)
    client.now += timedelta(minutes=30)
    block = client.compact(context=100_000)
    client.talk(1, used=CACHED).swap(block, keep=2)
    assert codes(client.talk(1).records) == []


@pytest.mark.parametrize("calls", [3, 5])
def test_a_threshold_that_never_fires_costs_what_lies_above_it(calls):
    client = Client().talk(calls, context=60_000, context_management=THRESHOLD)
    assert only(client, "threshold-not-firing")["cost_usd"] == pytest.approx(calls * 10_000 * 3 / 1e6)


def test_a_threshold_that_fires_on_the_third_call_works():
    client = Client().talk(2, context=60_000, context_management=THRESHOLD)
    client.threshold(context=55_000)
    assert codes(client.talk(2, context=60_000, context_management=THRESHOLD).records) == []


def test_the_summed_usage_of_a_server_tool_loop_is_no_context_size():
    client = Client()
    for number in range(3):
        search = {"type": "server_tool_use", "id": f"srvtoolu_{number}", "name": "web_search", "input": {}}
        client.turn(reply=[search, f"Result {number} is in."], context=90_000, context_management=THRESHOLD)
    assert codes(client.records) == []


def test_a_history_too_long_to_summarise_is_one_error_however_often_it_is_tried():
    client = Client().talk(2)
    for _ in range(2):
        client.fail(status=400, message="prompt is too long: 1000001 tokens", compaction={"type": "summarize"})
    found = only(client, "compacted-too-late")
    assert (found["severity"], found["cost_usd"]) == ("error", 0)
    assert "prompt is too long" in found["message"]


def test_an_ordinary_request_that_is_too_long_is_no_late_compaction():
    client = Client().talk(2)
    client.fail(status=400, message="prompt is too long: 1000001 tokens")
    assert codes(client.records) == []
