import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from compactview.store.models import Entry, Finding, Pin
from compactview.web.display.markup import markdown
from tests.builders import Client, archive, store
from tests.web.pages import compacted


def test_it_leads_from_a_phrase_to_the_drop_and_the_original(client, attempt):
    page = client.get("/search/", {"q": "CHECKOUT slow"}).text
    assert "<mark>checkout slow</mark>" in page
    assert re.search(f'<a href="{attempt.get_absolute_url()}[^>]*>Compaction 1</a> left no trace', page)
    assert re.search(f'<a href="{Entry.objects.get(position=1).get_absolute_url()}[^>]*>Read the original', page)
    assert "<q>The cart is slow.</q>" in page


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ({"at": 1}, "In context."),
        ({"at": 99}, "has no call 99"),
        ({"voice": "tool"}, "Dropped."),
        ({"q": "zebra"}, "Not said in these words."),
    ],
)
def test_one_conversation_is_traced_at_any_call(client, attempt, query, says):
    assert says in client.get("/search/", {"q": "checkout", "conversation": attempt.call_id} | query).text


def test_it_offers_the_words_of_a_phrase_that_was_never_said(client, attempt):
    page = client.get("/search/", {"q": "slow checkout"}).text
    assert "No message holds these exact words" in page
    assert "match=words" in page
    assert "<mark>checkout</mark>" in client.get("/search/", {"q": "slow checkout", "match": "words"}).text


def test_it_never_says_never_of_what_it_did_not_search(client):
    archive(compacted().records)
    assert "still being analysed" in client.get("/search/?q=checkout").text
    store([])
    assert "No message holds" not in client.get("/search/?q=checkout&user=nobody").text


def test_a_search_for_another_message_passes_the_traced_phrase_on(client, attempt):
    page = client.get("/search/", {"q": "question", "traced": "checkout slow"}).text

    assert set(re.findall(r'href="/messages/[^?"]*([^"]*)"', page)) == {"?q=checkout+slow"}


def test_a_pin_is_the_same_in_any_quotation_marks(client, attempt):
    for phrase in ("“checkout slow”", "checkout slow", '""'):
        client.post("/pins/", {"project": "default", "phrase": phrase})
    store([])

    assert Pin.objects.count() == 1
    assert Finding.objects.filter(code="lost-pinned-fact").count() == 1


def test_a_trace_can_be_pinned_once(client, attempt):
    assert ">Pin</button>" in client.get("/search/?q=checkout").text
    assert (
        "/search/?q=Checkout" in client.post("/pins/", {"project": "default", "phrase": "Checkout"}, follow=True).text
    )
    assert ">Pin</button>" not in client.get("/search/?q=checkout").text


@pytest.mark.parametrize("query", ["q=%00", "q=" + "x" * 501, "q=a&voice=cat", "q=a&at=0", f"q=a&at={10**30}"])
def test_a_bad_query_is_a_bad_request(client, query):
    assert client.get(f"/search/?{query}").status_code == 400


@pytest.mark.parametrize("query", ["", "q=%1F", "q=%22", "q=a&conversation=nothing", "q=a&page=99"])
def test_an_idle_query_is_answered(client, attempt, query):
    assert client.get(f"/search/?{query}").status_code == 200


def test_recorded_and_typed_text_stays_text(client):
    store(compacted('"><blink>x\ud800\x00</blink>').records)
    page = client.get("/search/", {"q": '"><blink>'}).text
    assert "&quot;<mark>&gt;&lt;blink&gt;</mark>" in page
    assert "<blink" not in page


def test_queries_do_not_grow_with_the_results(client):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            client.get("/search/?q=question")
        return len(captured)

    store(compacted().records)
    few = queries()
    store([record for _ in range(7) for record in compacted(turns=40).records])
    assert queries() == few


def test_identifiers_in_a_summary_link_to_their_sources(client):
    agent = compacted("Look at src/cart.py")
    agent.swap(agent.compact(summary="Changed `src/cart.py` for OPS-4711."))
    attempt = store(agent.talk(1).records)["conversations"][0]
    page = client.get(f"/compactions/{attempt['compactions'][1]['id']}/").text
    for phrase in ("src%2Fcart.py", "OPS-4711"):
        assert f'<a class="source" href="/search/?q={phrase}&amp;conversation={attempt["id"]}"' in page


def test_a_link_is_not_linked_again_and_markup_stays_text():
    html = markdown("[a/cart.py](https://example.com) <b> `<i> b/cart.py`", "abc")
    assert html.count('class="source"') == 1
    assert "&lt;b&gt; <code>&lt;i&gt; <a" in html


def test_a_later_mention_is_not_offered_as_the_source_of_a_summary(client):
    agent = Client().talk(2)
    agent.swap(agent.compact(summary="The blue whale was deployed."))
    agent.turn("Which blue whale?")
    store(agent.records)

    page = client.get("/search/", {"q": "blue whale"}).text

    assert "In a summary, without a source" in page
    assert "Read the original" not in page
