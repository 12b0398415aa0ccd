from datetime import timedelta

import pytest

from compactview.web.api import report
from tests.builders import START, Client, archive, check, store
from tests.transcripts import Session
from tests.web.pages import compacted


def get(client, query=""):
    return client.get(f"/api/v1/report?{query}").json()


def test_it_is_the_report_of_the_store(client):
    expected = store(compacted().records)
    assert get(client) == expected | {"conversation_count": 1, "next_page": None, "analysing": False}


def test_conversations_are_paged_and_totals_are_not(client, monkeypatch):
    monkeypatch.setattr(report, "PAGE_SIZE", 2)
    whole = store([record for _ in range(3) for record in Client().talk(1).records])
    first, second = get(client), get(client, "page=2")
    assert first["conversations"] + second["conversations"] == whole["conversations"]
    assert first["totals"] == second["totals"] == whole["totals"]
    assert (first["next_page"], second["next_page"]) == (2, None)


def test_a_period_counts_only_its_own_calls(client):
    agent = compacted(project="ours")
    agent.now = START + timedelta(days=1)
    agent.talk(2)
    store(agent.records + Client(start=agent.now).talk(1).records)
    assert get(client, "project=ours&since=2026-06-02")["totals"] == check(agent.records[-2:])["totals"]


def test_a_period_that_holds_everything_changes_nothing(client):
    session = Session().talk(2)
    session.compact()
    store(session.talk(1).lines, "session.jsonl")
    whole = store(compacted().records)
    assert get(client, "since=2000-01-01")["totals"] == whole["totals"]


@pytest.mark.parametrize("query", ["since=2026-06-01", "model={model}"])
def test_a_call_without_usage_has_an_unknown_cost_under_a_filter_too(client, query):
    (record,) = Client().talk(1).records
    del record["response"]["usage"]
    whole = store([record])

    totals = get(client, query.format(model=record["request"]["model"]))["totals"]

    assert (totals["calls_without_usage"], totals["unpriced_calls"], totals["cost_usd"]) == (1, 0, None)
    assert totals == whole["totals"]


def test_it_says_when_calls_still_wait_for_analysis(client):
    archive(Client().talk(1).records)
    assert get(client)["analysing"] is True


@pytest.mark.parametrize(("query", "status"), [("since=soon", 400), ("page=x", 400), ("page=2", 404), ("page=0", 404)])
def test_a_bad_parameter_is_named(client, query, status):
    response = client.get(f"/api/v1/report?{query}")
    assert response.status_code == status
    assert query.split("=")[0] in response.json()["detail"]
