import re
from html import unescape

import pytest

from tests.builders import START


@pytest.mark.parametrize("page", ["/conversations/", "/compactions/", "/findings/", "/costs/", "/search/"])
def test_a_period_that_ends_before_it_begins_is_named_and_can_be_swapped(client, attempt, page):
    text = client.get(page, {"since": "2199-01-01", "until": START.date()}).text
    swapped = unescape(re.search(r'From is after To.*?href="(.*?)"', text)[1])

    assert swapped == f"?since={START.date()}&until=2199-01-01"
    assert "From is after To" not in client.get(page + swapped).text
