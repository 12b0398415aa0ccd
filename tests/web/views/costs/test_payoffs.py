"""The payoff on the Compaction page, and the tabs Did it pay off? and What if."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from compactview.reports.costs import what_if
from compactview.reports.costs.payoffs import Balance, payoff_totals
from compactview.reports.costs.priorities import priorities
from compactview.reports.selection import Selection
from compactview.store.models import Compaction, Conversation, Payoff
from tests.analysis.costs.test_payoffs import cached_client, uncached_client
from tests.builders import THRESHOLD, Client, image, store, usage

TABS = ["/costs/payoffs/", "/costs/what-if/", "/costs/what-if/chart/"]
WARM = usage(0, 0, cache_read=10_000)


def unfinished(**options):
    agent = Client().talk(2)
    agent.compact(**options)
    return agent


def store_all(*agents):
    store([record for agent in agents for record in agent.records])


def test_the_compaction_page_says_when_it_paid_back(client):
    store(cached_client().talk(3, used=WARM).records)
    address = Compaction.objects.get().get_absolute_url()
    assert "paid back after 4 calls" in client.get(address).text
    curve, marker = client.get(f"{address}payoff/").json()["data"]
    assert curve["y"] == [-0.0975, -0.0675, -0.0405, -0.0135, 0.0135]
    assert (marker["x"], marker["y"]) == ([4], [0.0135])


def test_a_summary_that_no_call_used_has_no_payoff(client):
    store(unfinished().records)
    address = Compaction.objects.get().get_absolute_url()
    assert "paid back" not in client.get(address).text
    assert client.get(f"{address}payoff/").status_code == 404


def test_later_calls_move_the_payoff(client):
    agent = cached_client()
    store(agent.records)
    assert "not paid back after 1 call" in client.get(Compaction.objects.get().get_absolute_url()).text
    store(agent.talk(3, used=WARM).records[-3:], "more.jsonl")
    assert Payoff.objects.values_list("net", "break_even").get() == (13_500_000, 4)


def test_every_billed_attempt_has_one_verdict(client):
    rejected = Client().talk(1)
    rejected.fail(compaction={"type": "summarize"})
    store_all(
        cached_client().talk(3, used=WARM),
        cached_client(),
        uncached_client(2, 150_000, "claude-haiku-4-5"),
        unfinished(),
        unfinished(stop_reason="max_tokens"),
        uncached_client(1, model="house-model"),
        rejected,
    )
    totals = payoff_totals(Selection())
    assert totals.balances == {
        "paid": Balance(1, 60_000_000, 37_500_000, 111_000_000),
        "lost": Balance(2, 60_000_000 + 150_000_000, 37_500_000, 30_000_000 + 140_000_000),
        "necessary": Balance(1, 150_000_000, 0, 140_000_000),
        "unused": Balance(1, 9_000_000),
        "failed": Balance(1, 9_000_000),
    }
    assert (totals.unknown, totals.overall.net) == (1, -92_000_000)
    assert [str(amount) for amount in totals.lines[-1].amounts] == ["$0.42", "−$0.44", "−$0.07", "−$0.09"]
    for verdict, balance in (totals.balances | {"unknown": Balance(1)}).items():
        assert len(client.get(f"/costs/payoffs/?verdict={verdict}").context["rows"]) == balance.count
    assert [row.net for row in client.get("/costs/payoffs/").context["page"]] == [-67_500_000, -10_000_000]


def wasteful():
    """$0.09 above a trigger, a dropped block of unknown cost, $0.009 for no summary, and a lost image."""
    dropping = Client().talk(3)
    dropping.compact(dropping.messages[:-2])
    del dropping.messages[:-2]
    losing = Client()
    losing.turn("Look.", image())
    losing.swap(losing.compact())
    stuck = Client().talk(3, context=60_000, context_management=THRESHOLD)
    store_all(dropping.talk(1), losing.talk(1), unfinished(stop_reason="max_tokens"), stuck)


def test_waste_and_swap_mistakes_are_ranked_together_by_dollars(client):
    wasteful()
    assert [(found.rule.code, found.cost) for found in priorities(Selection())] == [
        ("threshold-not-firing", 90_000_000),
        ("no-summary", 9_000_000),
        ("block-dropped", None),
    ]
    assert "/findings/threshold-not-firing/" in client.get("/costs/payoffs/").text


def test_only_open_findings_are_ranked(client):
    wasteful()
    client.post("/findings/mark/", {"every": "no-summary", "status": "fixed"})
    assert [found.rule.code for found in priorities(Selection())] == ["threshold-not-firing", "block-dropped"]


def test_a_costs_only_member_sees_figures_but_no_text(client, monkeypatch):
    wasteful()
    store(cached_client().records, "lost.jsonl")
    assert "Question" in client.get("/costs/payoffs/").text
    monkeypatch.setattr("compactview.web.filters.permitted", lambda _: Selection(readable=frozenset()))
    page = client.get("/costs/payoffs/").text
    assert "−$0.07" in page
    assert [text for text in ("Question", "Look.", "#payoff", "/findings/no-summary/") if text in page] == []


def test_what_if_marks_the_trigger_in_the_requests(client):
    agent = Client().talk(1, context=40_000, context_management=THRESHOLD)
    agent.threshold()
    store(agent.records)
    model = client.get("/costs/what-if/").context["model"]
    assert (model.today, model.today_is_inferred) == (50_000, False)
    (today,) = (t for t in client.get("/costs/what-if/chart/").json()["data"] if t["name"] == "Today, as recorded")
    assert (today["x"], today["y"]) == ([50_000], [Conversation.objects.get().priced_cost / 1e9])


def test_what_if_worked_by_hand():
    store(uncached_client(2).records)
    model = what_if.what_if(Selection())
    assert (model.today, model.today_is_inferred) == (100_000, True)
    assert model.recorded == (3_000 * 2 * (100_000 + 100_000 + 10_000), 2)
    assert model.replay(800_000) == (3_000 * (100_000 + 100_000 + 190_000 + 190_000), 0)
    # The third call would be 190,000 tokens: they are summarised, and it and the fourth read 10,000.
    assert model.replay(150_000) == (3_000 * (100_000 + 100_000 + 190_000 + 10_000 + 10_000), 1)


def test_what_if_leaves_out_triggers_that_would_loop():
    store(Client().talk(1, context=15_000).talk(1, context=60_000).talk(1, context=110_000).records)
    assert list(what_if.what_if(Selection()).curve(None)) == [60_000, 80_000, 100_000, 120_000]


def test_what_if_never_outgrows_the_window():
    store(uncached_client(2, 150_000, "claude-haiku-4-5").records)
    assert what_if.what_if(Selection()).replay(800_000).compactions == 1


def test_what_if_prices_at_the_rates_that_were_billed():
    agent = uncached_client(2)
    for record in agent.records:
        record["response"]["usage"]["service_tier"] = "batch"
    store(agent.records)
    assert what_if.what_if(Selection()).replay(800_000).cost == 1_500 * (100_000 + 100_000 + 190_000 + 190_000)


@pytest.mark.parametrize(("limit", "said"), [(7, "sample of 2 of 3 conversations"), (2, "calls of one conversation")])
def test_what_if_says_when_it_samples(client, monkeypatch, limit, said):
    store_all(*(cached_client() for _ in range(3)), uncached_client(1, model="house-model"))
    page = client.get("/costs/what-if/").text
    assert "sample" not in page
    assert "1 unpriced left out" in page
    monkeypatch.setattr(what_if, "MAX_CALLS", limit)
    assert said in client.get("/costs/what-if/").text


def test_queries_do_not_grow_with_the_selection(client):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert {client.get(address).status_code for address in TABS} == {200}
        return len(captured)

    store(cached_client().records)
    few = queries()
    store_all(*(cached_client() for _ in range(5)), uncached_client(3))
    assert queries() == few


def test_the_filters_narrow_both_tabs(client):
    agent = cached_client()
    store(agent.records)
    later = f"?since={agent.now.date() + timedelta(days=1)}"
    assert "No summary matches" in client.get(f"/costs/payoffs/{later}").text
    assert "No priced conversation matches" in client.get(f"/costs/what-if/{later}").text
    assert client.get(f"/costs/what-if/chart/{later}").status_code == 200
    assert client.get("/costs/payoffs/?verdict=other").status_code == 400


def test_an_unpriced_model_is_never_free(client):
    store(uncached_client(1, model="house-model").records)
    assert [tab for tab in (*TABS[:2], "/costs/payoffs/?verdict=unknown") if "$0" in client.get(tab).text] == []
