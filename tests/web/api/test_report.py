import json
from datetime import timedelta

import pytest
from django.urls import reverse

from compactview.web.api import report
from tests.builders import MODEL, START, Client, archive, check, store, usage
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
    totals, alone = get(client, "project=ours&since=2026-06-02")["totals"], check(agent.records[-2:])["totals"]
    # What is new in a call depends on the calls before the period, so only the causes' sum is the same.
    assert sum(totals.pop("causes_usd").values()) == pytest.approx(sum(alone.pop("causes_usd").values()))
    assert totals == alone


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


def advised(advisor):
    """One call to the usual model, which consults an advisor between two iterations of its own."""
    iterations = [
        usage(1000, 100, type="message"),
        usage(2000, 400, type="advisor_message", model=advisor),
        usage(1000, 100, type="message"),
    ]
    agent = Client()
    agent.turn(used=usage(2000, 200, iterations=iterations))
    return agent.records


@pytest.mark.parametrize(("model", "output", "cost"), [(MODEL, 200, 0.009), ("claude-haiku-4-5", 400, 0.004)])
def test_a_model_filter_takes_only_that_models_part_of_a_call_as_the_ledger_does(client, model, output, cost):
    assert store(advised("claude-haiku-4-5"))["totals"]["cost_usd"] == 0.013

    totals = get(client, f"model={model}")["totals"]
    export = client.get(reverse("costs-json"), {"model": model})
    ledger = json.loads(export.getvalue())["totals"]

    assert (totals["tokens"]["output"], totals["cost_usd"]) == (output, cost)
    assert (ledger["tokens"], ledger["exact_cost_usd"], ledger["calls"]) == (totals["tokens"], cost, totals["calls"])


def test_an_advisor_without_a_price_does_not_look_free(client):
    store(advised("house-model"))
    totals = get(client, "model=house-model")["totals"]
    assert (totals["unpriced_calls"], totals["cost_usd"]) == (1, None)


def test_a_rejected_call_is_left_out_under_a_filter_on_calls(client):
    agent = Client().talk(1)
    agent.fail(status=400, message="max_tokens is too high")
    store(agent.records)
    assert [get(client, query)["totals"]["calls"] for query in ("", "since=2026-06-01")] == [2, 1]
