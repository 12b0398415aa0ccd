from datetime import UTC, datetime

import pytest

from compactview.web.middleware.time_zones import ZONE_COOKIE
from tests.builders import START, store
from tests.web.pages import compacted

# Its days begin twelve hours after those of UTC, so the calls below lie on the day before.
WEST = "Etc/GMT+12"


@pytest.fixture
def reader(client):
    assert START.hour < 12
    client.cookies[ZONE_COOKIE] = WEST
    return client


@pytest.mark.parametrize("page", ["/", "/conversations/", "/compactions/", "/findings/lost-image/", "/imports/"])
def test_every_list_is_in_the_readers_zone_and_says_so(reader, attempt, page):
    text = reader.get(page).text

    assert f"Times and days are in {WEST}" in text
    assert " UTC-12</time>" in text
    assert " UTC</time>" not in text


@pytest.mark.parametrize(
    ("zone", "written"),
    [("Europe/Berlin", "CEST"), ("Asia/Calcutta", "IST"), ("Mars/Olympus", "UTC")],
)
def test_an_incident_report_names_the_zone(client, attempt, zone, written):
    client.cookies[ZONE_COOKIE] = zone

    assert f" {written}" in client.get(f"/conversations/{attempt.conversation_id}/incident.md").text


def test_filters_and_charts_count_the_readers_days(reader):
    store(compacted().records)
    day = datetime.fromtimestamp(START.timestamp() - 12 * 3600, UTC).date().isoformat()

    assert len(reader.get("/compactions/", {"since": day, "until": day}).context["page"]) == 1
    for chart in ("/compactions/chart/", "/costs/chart/"):
        assert {x for trace in reader.get(chart).json()["data"] for x in trace["x"]} == {day}


def test_the_address_overrides_the_browser_and_the_api_ignores_it(reader, attempt):
    day = {"since": START.date(), "until": START.date()}

    assert " JST</time>" in reader.get("/conversations/?zone=Asia/Tokyo").text
    assert not reader.get("/conversations/", day).context["page"]
    assert len(reader.get("/api/v1/conversations", day).json()["items"]) == 1
