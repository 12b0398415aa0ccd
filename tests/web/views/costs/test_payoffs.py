"""The payoff on the Compaction page, and the tabs Did it pay off? and What if."""

from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext

from compactview.reports.costs.payoffs import Balance, payoff_totals
from compactview.reports.selection import Selection
from compactview.store.models import Compaction, Payoff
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


def test_a_costs_only_member_sees_figures_but_no_text(client, monkeypatch):
    wasteful()
    store(cached_client().records, "lost.jsonl")
    assert "Question" in client.get("/costs/payoffs/").text
    monkeypatch.setattr("compactview.web.filters.permitted", lambda _: Selection(readable=frozenset()))
    page = client.get("/costs/payoffs/").text
    assert "−$0.07" in page
    assert [text for text in ("Question", "Look.", "#payoff", "/findings/no-summary/") if text in page] == []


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
