"""Worked by hand. A token costs 3,000 nano-dollars in, 15,000 out, 300 from the cache and 3,750 into it."""

from datetime import timedelta

from compactview.analysis.costs.payoffs import window_of
from tests.builders import Client, assistant, reviews, usage

# Too short to count as a token, so every size below is exact.
GO = "Go"


def payoffs(client):
    (review,) = reviews(client.records)
    return list(filter(None, map(review.conversation.payoffs.of, review.conversation.compactions)))


def summarise(client, used):
    client.swap(client.compact())
    client.records[-1]["response"]["usage"]["iterations"] = [used | {"type": "compaction"}]


def cached_client(first=10_000, pause=0):
    """100,000 tokens become `first`. The summary costs 30,000,000 to read and 30,000,000 to write."""
    client = Client()
    client.turn(used=usage(0, 0, cache_write=100_000))
    summarise(client, usage(0, 2_000, cache_read=100_000))
    client.now += timedelta(minutes=pause)
    client.turn(GO, used=usage(0, 0, cache_write=first))
    return client


def test_with_a_warm_cache_each_call_saves_only_a_cache_read():
    (payoff,) = payoffs(cached_client().talk(3, used=usage(0, 0, cache_read=10_000)))
    assert (payoff.dropped, payoff.summary_cost, payoff.rebuild_cost) == (90_000, 60_000_000, 37_500_000)
    # The first call would have read all 100,000 tokens, and each other one 90,000 more.
    assert payoff.saving == 30_000_000 + 3 * 27_000_000
    assert list(payoff.curve) == [(1, -67_500_000), (2, -40_500_000), (3, -13_500_000), (4, 13_500_000)]
    assert (payoff.break_even, payoff.necessary) == (4, False)


def test_a_conversation_that_ends_too_soon_loses_money():
    (payoff,) = payoffs(cached_client())
    assert (payoff.net, payoff.break_even) == (-67_500_000, None)


def test_a_call_after_the_cache_expired_saves_a_cache_write():
    client = cached_client()
    client.now += timedelta(minutes=20)
    (payoff,) = payoffs(client.talk(1, used=usage(0, 0, cache_write=10_000)))
    assert payoff.saving == 30_000_000 + 90_000 * 3_750


def test_a_swap_after_the_cache_expired_pays_at_once():
    (payoff,) = payoffs(cached_client(pause=20))
    assert (payoff.saving, payoff.break_even) == (100_000 * 3_750, 1)


def test_a_prompt_too_short_to_cache_does_not_make_the_history_uncached():
    (payoff,) = payoffs(cached_client(first=600).talk(1, used=usage(700, 0)))
    assert payoff.saving == 30_000_000 + 99_400 * 300


def uncached_client(rounds, size=100_000, model="claude-sonnet-4-6"):
    """Each round grows to `size`, is summarised to 10,000 and makes a call."""
    client = Client()
    client.parameters["model"] = model
    for _ in range(rounds):
        client.turn(GO, used=usage(size, 0))
        summarise(client, usage(size, 0))
        client.turn(GO, used=usage(10_000, 0))
    return client


def test_successive_summaries_never_claim_the_same_tokens():
    first, second = payoffs(uncached_client(2))
    assert (first.calls, first.saving) == (3, 3 * 90_000 * 3_000)
    assert (second.calls, second.saving) == (1, 90_000 * 3_000)
    never_compacted = 100_000 + 100_000 + 190_000 + 190_000
    assert first.net + second.net == 3_000 * (never_compacted - 2 * (100_000 + 100_000 + 10_000))


def test_nothing_is_claimed_for_a_context_that_would_not_have_fitted():
    first, second = payoffs(uncached_client(2, 150_000, "claude-haiku-4-5"))
    # The second round would have been 290,000 tokens, in a window of 200,000. A token costs 1,000 here.
    assert (first.necessary, first.calls, first.saving) == (True, 1, 140_000 * 1_000)
    assert (second.necessary, second.calls) == (False, 1)


def test_a_context_beyond_the_listed_window_shows_a_longer_one():
    assert [window_of("claude-haiku-4-5", size) for size in (200_000, 300_000)] == [200_000, 1_000_000]
    assert window_of("house-model", 300_000) is None


def test_a_threshold_summary_saves_inside_its_own_call():
    client = Client().talk(1, used=usage(59_000, 0))
    client.threshold(GO, context=5_000)
    (payoff,) = payoffs(client)
    assert (payoff.dropped, payoff.summary_cost) == (55_000, 60_000 * 3_000 + 200 * 15_000)
    assert (payoff.calls, payoff.saving) == (1, 55_000 * 3_000)


def test_history_left_after_the_block_saves_less_than_nothing():
    client = Client().talk(2, used=usage(50_000, 0))
    client.messages.insert(0, assistant(client.compact(context=50_000)))
    client.turn(GO, used=usage(51_000, 0))
    (payoff,) = payoffs(client)
    assert (payoff.saving, payoff.break_even) == (-1_000 * 3_000, None)


def test_only_calls_that_work_from_the_summary_count():
    client = Client().talk(2, used=usage(50_000, 0))
    old = list(client.messages)
    summarise(client, usage(50_000, 0))
    client.turn(GO, used=usage(5_000, 0))
    client.fail()
    client.messages = old[:2]
    (payoff,) = payoffs(client.talk(2))
    assert payoff.calls == 1


def test_an_unpriced_model_has_no_payoff():
    assert payoffs(uncached_client(1, model="house-model")) == []


def test_the_curve_stays_short():
    (payoff,) = payoffs(cached_client().talk(200, used=usage(0, 0, cache_read=10_000)))
    assert payoff.calls == 201
    assert len(payoff.curve) < 80
