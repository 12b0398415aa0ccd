"""What holds on every page."""

import pytest
from django.db import connection
from django.test import Client as Browser
from django.test.utils import CaptureQueriesContext

from compactview.store.models import Conversation
from tests.builders import assistant, document, image, store, system, user
from tests.web.pages import LISTS, addresses, compacted


def test_queries_do_not_grow_with_the_conversation(client):
    def queries(address):
        with CaptureQueriesContext(connection) as captured:
            assert client.get(address).status_code == 200
        return len(captured)

    store(compacted(turns=25, project="short").records)
    store(compacted(turns=90, project="long").records, "long.jsonl")
    assert list(map(queries, addresses("long"))) == list(map(queries, addresses("short")))


@pytest.mark.parametrize("suffix", ["", "\x00", "\ud800"], ids=["markup", "nul", "surrogate"])
def test_recorded_text_stays_text(client, suffix):
    odd = f'"><blink>x{suffix}</blink>'
    agent = compacted(odd, image(), document(odd), turns=0, project=odd, user=odd, conversation=odd, tags={odd: odd})
    agent.records.clear()
    agent.name += "b"
    agent.parameters |= {"model": odd, "system": odd}
    agent.messages = [user(odd, image(), document(odd)), system(odd), assistant(odd, {"type": odd})]
    agent.use_tool(odd, name=odd, arguments={"path": odd, "old_str": odd, "new_str": odd * 2, odd: odd})
    agent.swap(agent.compact(summary=odd, compaction={"type": "summarize", "instructions": odd}))
    agent.turn(odd, stop_reason=odd)
    agent.fail(message=odd)
    store(agent.records, "<blink>.jsonl")
    for address in addresses():
        response = client.get(address)
        assert response.status_code == 200, address
        if response["Content-Type"].startswith("text/html"):
            assert b"<blink" not in response.content, address
            assert b"\x00" not in response.content, address


def test_a_recorded_image_address_is_never_loaded(client):
    address = "https://example.com/a.png"
    store(compacted(f"![a]({address})", {"type": "image", "source": {"type": "url", "url": address}}).records)
    for page in addresses():
        assert f'src="{address}' not in client.get(page).text


def test_pages_carry_the_content_security_policy(client, attempt):
    for address in addresses():
        policy = client.get(address)["Content-Security-Policy"]
        assert "default-src 'self'" in policy
        assert "unsafe" not in policy


def test_a_foreign_host_is_refused(client, attempt):
    response = client.get("/", headers={"Host": "example.com"})
    assert response.status_code == 400
    assert "checkout" not in response.text


def test_a_cross_site_write_is_refused(attempt):
    browser, address = Browser(enforce_csrf_checks=True), f"{attempt.conversation.get_absolute_url()}delete/"
    form = {"csrfmiddlewaretoken": str(browser.get(address).context["csrf_token"])}
    assert browser.post(address, form, headers={"Origin": "https://example.com"}).status_code == 403
    assert Conversation.objects.exists()


@pytest.mark.parametrize("query", ["since=soon", "until=9999-12-31", "project=%00", "user=%00"])
def test_a_bad_query_is_a_bad_request(client, query):
    assert {client.get(f"{address}?{query}").status_code for address in LISTS} == {400}


def test_an_unknown_cost_is_never_zero(client):
    agent = compacted()
    for record in agent.records:
        record["request"]["model"] = record["response"]["model"] = "house-model"
    store(agent.records)
    assert [address for address in addresses() if "$0" in client.get(address).text] == []
