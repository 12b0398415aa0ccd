import re
from html import unescape

import pytest

from tests.builders import START, Client, store


@pytest.mark.parametrize("page", ["/conversations/", "/compactions/", "/findings/", "/costs/", "/search/"])
def test_a_period_that_ends_before_it_begins_is_named_and_can_be_swapped(client, attempt, page):
    text = client.get(page, {"since": "2199-01-01", "until": START.date()}).text
    swapped = unescape(re.search(r'From is after To.*?href="(.*?)"', text)[1])

    assert swapped == f"?since={START.date()}&until=2199-01-01"
    assert "From is after To" not in client.get(page + swapped).text


@pytest.mark.parametrize("page", ["/", "/conversations/", "/costs/", "/search/"])
def test_an_unknown_project_is_not_taken_for_an_empty_one(client, attempt, page):
    assert "does not exist" in client.get(page, {"project": "gone"}).text
    assert "does not exist" not in client.get(page, {"project": "default"}).text


def test_an_empty_list_suggests_an_import_only_if_there_is_no_conversation(client):
    assert "Import a log" in client.get("/findings/").text
    store(Client().talk(1).records)
    assert "No finding in 1 conversation." in client.get("/findings/").text
