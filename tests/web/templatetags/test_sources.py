import pytest
from django.utils.html import escape

from compactview.sources.formats import guides
from tests.web.access.people import signed_in

PAGES = ["/", "/imports/"]


@pytest.mark.parametrize("page", PAGES)
def test_every_source_is_listed_with_its_command(client, page):
    text = client.get(page).text
    assert [guide.name for guide in guides() if f">{escape(guide.command)}</pre>" not in text] == []


@pytest.mark.parametrize("page", PAGES)
def test_on_a_teams_server_the_commands_send_to_it(page):
    text = signed_in("ada", admin=True).get(page).text
    assert text.count(" --to http://testserver</pre>") == len(guides())
