import pytest

from compactview.reports import json_report
from compactview.store.derive.pending import Analyst
from compactview.store.models import OwnPrice
from tests.builders import MODEL, Client, store, usage

pytestmark = pytest.mark.django_db
RATES = {"input": 1, "output": 2, "cache_read": 0.1, "cache_write": 1.25, "cache_write_1h": 2}


@pytest.fixture(autouse=True)
def one_unpriced_call(db):
    agent = Client()
    agent.turn(model="house-model", used=usage(1_000_000, 100_000, server_tool_use={"web_search_requests": 10}))
    store(agent.records)


def cost():
    Analyst().settle()
    return json_report.report()["totals"]["cost_usd"]


def test_an_unpriced_model_is_listed_as_such(client):
    (row,) = client.get("/costs/prices/").context["rows"]

    assert (row.model, row.calls, row.rates) == ("house-model", 1, None)
    assert cost() is None


def test_stored_costs_follow_own_rates_and_their_removal(client):
    client.post("/costs/prices/", {"model": "house-model"} | RATES)
    assert cost() == pytest.approx(1 + 0.2 + 0.1)

    client.post(f"/costs/prices/{OwnPrice.objects.get().pk}/delete/")
    assert cost() is None


def test_a_price_for_an_undated_name_applies_to_the_dated_ones_or_is_marked(client):
    agent = Client()
    agent.turn(model="claude-sonnet-4-5-20250929", used=usage(100_000, 0))
    store(agent.records, "dated.jsonl")
    for model in ("claude-sonnet-4-5", "claude-sonnet-4"):
        client.post("/costs/prices/", {"model": model} | RATES)

    assert cost() == pytest.approx(0.1)
    rows = client.get("/costs/prices/").context["rows"]
    assert [row.model for row in rows if row.matches_nothing] == ["claude-sonnet-4"]


def test_an_alias_replaces_own_rates_and_takes_the_other_models(client):
    client.post("/costs/prices/", {"model": "house-model"} | RATES)

    client.post("/costs/prices/", {"model": "house-model", "alias": MODEL})

    assert cost() == pytest.approx(3 + 1.5 + 0.1)


def test_a_discount_covers_searches_too_and_zero_removes_it(client):
    client.post("/costs/prices/", {"model": "house-model"} | RATES)

    client.post("/costs/prices/discount/", {"percent": 10})
    assert cost() == pytest.approx(1.17)

    client.post("/costs/prices/discount/", {"percent": 0})
    assert cost() == pytest.approx(1.3)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"input": 1},
        {"alias": "no-such-model"},
        {"alias": "house-model"},
        {"alias": MODEL} | RATES,
        RATES | {"input": -1},
    ],
)
def test_a_price_that_cannot_be_applied_is_refused(client, fields):
    response = client.post("/costs/prices/", {"model": "house-model"} | fields)

    assert response.status_code == 400
    assert not OwnPrice.objects.exists()
