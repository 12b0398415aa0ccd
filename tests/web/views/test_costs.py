from datetime import timedelta

from tests.builders import START, Client, store


def test_the_overview_charts_the_latest_weeks_and_costs_charts_all(client):
    store(Client().talk(1).records + Client(start=START - timedelta(days=365)).talk(1).records)
    assert "/costs/chart/?recent=1" in client.get("/").text
    assert client.get("/costs/chart/?recent=1").json()["data"][0]["x"] == ["2026-06-01"]
    assert client.get("/costs/chart/").json()["data"][0]["x"] == ["2025-06-01", "2026-06-01"]
