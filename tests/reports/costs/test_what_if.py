"""Worked by hand. A token costs 3,000 nano-dollars in, 15,000 out, 300 from the cache and 3,750 into it."""

from datetime import timedelta

import pytest

from compactview.analysis.costs.replays import AS_RECORDED, Settings
from compactview.reports.costs.what_if import Today, what_if
from compactview.reports.selection import Selection
from tests.analysis.costs.test_payoffs import GO, summarise, uncached_client
from tests.builders import THRESHOLD, Client, store, usage
from tests.transcripts import Session

pytestmark = pytest.mark.django_db


def replayed(records, **filters):
    store(records)
    return what_if(Selection(**filters), tails=[None])


def test_other_triggers_are_priced_against_what_was_paid():
    model = replayed(uncached_client(2).records)
    assert model.today == Today(100_000, summaries=2)
    assert model.paid == model.cost(AS_RECORDED) == 3_000 * 2 * (100_000 + 100_000 + 10_000)
    assert model.cost(Settings(800_000)) == 3_000 * (100_000 + 100_000 + 190_000 + 190_000)
    # The third call would be 190,000 tokens: they are summarised, and it and the fourth read 10,000.
    assert model.cost(Settings(150_000)) == 3_000 * (100_000 + 100_000 + 190_000 + 10_000 + 10_000)
    (point,) = (point for point in model.curve() if point.trigger == 150_000)
    assert (point.change, point.compactions, point.compacted_twice) == (-10 / 420, 1, 0)
    assert model.as_recorded.compacted_twice == 1


def test_the_trigger_in_the_requests_is_marked_with_what_was_paid(client):
    agent = Client().talk(1, context=40_000, context_management=THRESHOLD)
    agent.threshold()
    paid = store(agent.records)["totals"]["cost_usd"]
    assert client.get("/costs/what-if/").context["model"].today == Today(50_000)
    (today,) = (t for t in client.get("/costs/what-if/chart/").json()["data"] if t["name"] == "Today, as paid")
    assert (today["x"], today["y"]) == ([50_000], [paid])


def compacted_session(trigger="auto"):
    """The client attaches so much again that 40,000 tokens are left."""
    session = Session()
    session.turn("Start.", used=usage(0, 0, cache_write=20_000))
    session.turn("More.", used=usage(0, 0, cache_read=20_000, cache_write=80_000))
    session.compact(trigger=trigger)
    session.turn(GO, used=usage(0, 0, cache_read=20_000, cache_write=20_000))
    return session


def test_a_typed_compact_is_not_todays_trigger_and_stays_in_every_replay():
    model = replayed(compacted_session("manual").lines)
    assert model.today is None
    assert model.outcomes[Settings(800_000)].compactions == 1


def test_an_unrecorded_summary_counts_as_paid_at_its_likely_cost():
    model = replayed(compacted_session().lines)
    assert model.estimated == pytest.approx(300 * 100_000, rel=0.01)
    assert model.cost(AS_RECORDED) == pytest.approx(model.recorded + model.estimated, rel=0.01)


def test_a_context_that_shrinks_after_a_summary_is_followed():
    session = compacted_session()
    for number in range(30):
        session.turn(f"Q{number}", used=usage(0, 0, cache_read=25_000))
    assert abs(replayed(session.lines).error) < 0.01


def test_a_summary_that_reads_no_cache_is_as_dear_in_the_replay():
    agent = Client()
    agent.turn(used=usage(0, 0, cache_write=75_000))
    agent.turn(GO, used=usage(0, 0, cache_read=75_000, cache_write=25_000))
    summarise(agent, usage(100_000, 0))
    agent.turn(GO, used=usage(0, 0, cache_write=10_000))
    agent.turn(GO, used=usage(0, 0, cache_read=10_000))
    model = replayed(agent.records)
    assert model.error == pytest.approx(0, abs=0.001)
    assert model.cost(Settings(80_000)) == 3_750 * 75_000 + 3_000 * 100_000 + 3_750 * 10_000 + 2 * 300 * 10_000


def test_long_prompt_rates_follow_the_replayed_size():
    agent = Client()
    for context in (10_000, 150_000, 250_000):
        agent.turn(used=usage(context, 0))
    for record in agent.records:
        record["request"]["model"] = record["response"]["model"] = "claude-sonnet-4-5"
    model = replayed(agent.records)
    assert model.paid == 3_000 * 160_000 + 6_000 * 250_000
    # The second call's context is summarised in 2,000 tokens, which keeps the third below 200,000.
    assert model.cost(Settings(120_000)) == 3_000 * (10_000 + 150_000 + 12_000 + 112_000) + 15_000 * 2_000


def test_triggers_that_would_loop_are_left_out():
    model = replayed(Client().talk(1, context=15_000).talk(1, context=60_000).talk(1, context=110_000).records)
    assert [point.trigger for point in model.curve()] == [60_000, 80_000, 100_000, 120_000]


def test_no_replay_outgrows_the_window():
    model = replayed(uncached_client(2, 150_000, "claude-haiku-4-5").records)
    assert model.outcomes[Settings(800_000)].compactions == 1


def test_the_rates_are_those_that_were_billed():
    agent = uncached_client(2)
    for record in agent.records:
        record["response"]["usage"]["service_tier"] = "batch"
    assert replayed(agent.records).cost(Settings(800_000)) == 1_500 * (100_000 + 100_000 + 190_000 + 190_000)


def test_calls_before_the_period_shape_the_context_but_cost_nothing():
    agent = uncached_client(1)
    agent.now += timedelta(days=1)
    agent.turn(GO, used=usage(10_000, 0))
    model = replayed(agent.records, since=agent.now.date())
    assert (model.paid, model.cost(Settings(800_000))) == (3_000 * 10_000, 3_000 * 100_000)
