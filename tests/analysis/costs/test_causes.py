from dataclasses import asdict
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.analysis.scripts import play, scripts
from tests.builders import Client, codes, findings, reviews, usage

# The nano-dollars that one token costs with the builders' model.
INPUT, OUTPUT, READ, WRITE = 3000, 15_000, 300, 3750


def cached(read, write, hourly=False):
    lives = {"ephemeral_1h_input_tokens": write * hourly}
    return usage(0, 100, cache_read=read, cache_write=write, cache_creation=lives)


def last(agent):
    conversation = reviews(agent.records)[-1].conversation
    return conversation.causes.of(conversation.steps[-1])[-1]


def causes(agent):
    """The causes of the last charge, but for its output."""
    found = asdict(last(agent).causes)
    assert found.pop("output") == 100 * OUTPUT
    return {name: amount for name, amount in found.items() if amount}


def warmed(hourly=False):
    """A thread whose first context has 10,000 tokens, and which has 30,000 in the cache."""
    agent = Client()
    agent.turn(used=cached(0, 10_000, hourly))
    agent.turn(used=cached(10_000, 20_000, hourly))
    return agent


SENT_AGAIN = {"preamble": 10_000 * READ, "history": 20_000 * READ, "new_content": 1000 * WRITE}


def test_a_first_call_is_all_new():
    agent = Client()
    agent.turn(used=cached(4000, 6000))
    assert causes(agent) == {"new_content": 4000 * READ + 6000 * WRITE}


def test_a_warm_call_reads_the_preamble_and_the_history():
    agent = warmed()
    agent.turn(used=cached(30_000, 1000))
    assert causes(agent) == SENT_AGAIN


def test_without_a_cache_what_is_sent_again_costs_the_input_rate():
    agent = Client()
    for size in (1000, 3000, 3500):
        agent.turn(context=size)
    assert causes(agent) == {"preamble": 1000 * INPUT, "history": 2000 * INPUT, "new_content": 500 * INPUT}


@pytest.mark.parametrize(
    ("hourly", "minutes", "cause"),
    [(False, 3, "cache_broken"), (False, 20, "cache_expired"), (True, 20, "cache_broken"), (True, 70, "cache_expired")],
)
def test_the_pause_tells_an_expired_cache_from_a_broken_one(hourly, minutes, cause):
    agent = warmed(hourly)
    agent.now += timedelta(minutes=minutes)
    agent.turn(used=cached(8000, 23_000))
    assert causes(agent) == SENT_AGAIN | {cause: 22_000 * (WRITE - READ)}


def test_a_call_that_writes_nothing_leaves_the_cache_its_long_life():
    agent = warmed(hourly=True)
    agent.turn(used=cached(30_000, 0))
    agent.now += timedelta(minutes=20)
    agent.turn(used=cached(0, 31_000))
    assert "cache_broken" in causes(agent)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, ""),
        ({"model": "claude-opus-4-6"}, "model"),
        ({"system": "Be brief."}, "system"),
        ({"tools": [{"name": "search", "input_schema": {}}], "system": "Be brief."}, "tools"),
        ({"thinking": {"type": "adaptive"}}, "settings"),
    ],
)
def test_a_broken_cache_names_what_changed(change, reason):
    agent = warmed()
    agent.turn(used=cached(0, 31_000), **change)
    assert last(agent).break_reason == reason


def test_a_broken_cache_takes_the_reason_that_the_api_gives():
    agent = warmed()
    agent.turn(used=cached(0, 31_000))["response"]["diagnostics"] = {"cache_miss_reason": {"type": "tools_changed"}}
    assert last(agent).break_reason == "tools"


def test_the_write_after_a_swap_is_a_rebuild_and_the_summary_is_new():
    agent = warmed()
    agent.swap(agent.compact(context=30_000))
    assert last(agent).causes.summaries == 30_000 * INPUT + 200 * OUTPUT
    agent.turn(used=cached(9000, 3000))
    assert causes(agent) == {
        "preamble": 10_000 * READ,
        "new_content": 2000 * READ,
        "cache_rebuilds": 3000 * (WRITE - READ),
    }


def test_a_branch_is_compared_with_the_call_that_it_continues():
    agent = warmed()
    agent.turn(used=cached(30_000, 50_000))
    del agent.messages[-2:]
    agent.turn(used=cached(30_000, 1000))
    assert causes(agent) == SENT_AGAIN


def test_fees_and_the_input_of_a_call_without_its_request_are_other():
    agent = Client()
    agent.turn(used=usage(server_tool_use={"web_search_requests": 2})).pop("request")
    assert causes(agent) == {"other": 1000 * INPUT + 20_000_000}


@given(scripts, st.randoms(use_true_random=True))
def test_the_causes_of_every_charge_add_up_to_its_cost(moves, random):
    records = play(moves)
    for record in records:
        if used := record.get("response", {}).get("usage"):
            for entry in used.get("iterations", [used]):
                counts = [random.choice([0, random.randrange(300_000)]) for _ in range(4)]
                entry |= usage(*counts, cache_creation={"ephemeral_1h_input_tokens": random.randrange(300_000)})
            # The regional factor gives rates that are not whole nano-dollars.
            used |= {"inference_geo": "us", "service_tier": "batch", "server_tool_use": {"web_search_requests": 1}}
    for review in reviews(records):
        for step in review.conversation.steps:
            for charge, explained in zip(step.bill.charges, review.conversation.causes.of(step), strict=True):
                assert sum(explained.causes) == charge.total
                assert min(explained.causes) >= 0


def clearing(by, *, tokens, calls_between, times=4):
    """A thread of 100,000 tokens that clears this many at a time, and then writes 90,000 to the cache again."""
    agent = Client()
    for _ in range(times):
        agent.use_tool("row " * (tokens * 3 // 4), used=cached(100_000, 0))
    for number in range(1, times + 1):
        if by == "client":
            result = {**agent.messages[4 * number - 2]["content"][0], "content": "[cleared]"}
            agent.messages[4 * number - 2] = {"role": "user", "content": [result]}
        edit = {"cleared_tool_uses": number, "cleared_input_tokens": number * tokens}
        for used in (cached(10_000, 90_000), *[cached(100_000, 0)] * calls_between):
            record = agent.turn(used=used)
            if by == "API":
                record["response"]["context_management"] = {"applied_edits": [edit]}
    return agent.records


@pytest.mark.parametrize("by", ["client", "API"])
def test_clearing_a_little_on_every_call_is_churn(by):
    (finding,) = findings(clearing(by, tokens=1000, calls_between=0))
    assert finding["code"] == "cache-churn"
    assert finding["message"].startswith(f"The {by} cleared old results 4 times")
    assert finding["cost_usd"] == pytest.approx((4 * 90_000 * (WRITE - READ) - 10_000 * READ) / 1e9, rel=0.001)


@pytest.mark.parametrize("by", ["client", "API"])
def test_clearing_that_pays_or_is_rare_is_no_churn(by):
    assert codes(clearing(by, tokens=40_000, calls_between=9)) == []
    assert codes(clearing(by, tokens=1000, calls_between=0, times=2)) == []
