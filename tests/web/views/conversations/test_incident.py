import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from compactview.reports.incidents.evidence import MAX_CHARACTERS
from compactview.store.annotations import triage
from compactview.store.models import Conversation, Entry, Finding
from tests.analysis.test_secrets import KEYS, PASSWORD
from tests.builders import Client, image, store
from tests.web.pages import compacted

FORMATS = pytest.mark.parametrize("format", ["incident/", "incident.md"])
TOKEN = KEYS["a GitHub token"]


def report(client, format="incident.md", **query):
    return client.get(Conversation.objects.get().get_absolute_url() + format, query)


@FORMATS
def test_it_has_the_trace_timeline_findings_notes_cost_and_originals(client, format):
    store(compacted("Checkout   is *slow*.\n  Why?", image()).records)
    triage.mark(Finding.objects.filter(code="lost-image"), "confirmed", "It was the trace", by="reviewer")

    text = report(client, format, q="checkout is").text

    headings = re.findall(r"(?:<h2>|\n## )([\w ]+)", text)
    assert headings == ["Trace", "Timeline", "Findings", "Missing statements", "Notes", "Cost", "Evidence"]
    for words in (
        "Compaction 1 dropped it.",
        "Compaction 1 (on-demand): 6 messages replaced",
        "Confirmed · warning · lost-image · compaction 1",
        "reviewer, ",
        "It was the trace",
        "Of that, summaries",
        "Checkout   is *slow*.\n  Why?",
        "The cart is slow.",
    ):
        assert words in text


def test_a_phrase_that_was_never_said_is_reported_as_that(client, attempt):
    assert "**Not said in these words.**" in report(client, q="blue whale").text


def test_an_unknown_cost_is_not_zero(client):
    agent = Client()
    agent.turn("Hello", model="unheard-of")
    store(agent.records)

    assert "| All 1 call | unknown |" in report(client).text


@FORMATS
def test_secrets_are_masked_everywhere_unless_asked_for(client, format):
    opening = f"{TOKEN} opens postgres://app:{PASSWORD}@db/orders, so type {PASSWORD}"
    store(compacted(opening, image(), user=TOKEN).records)
    triage.mark(Finding.objects.all(), "confirmed", f"Rotate {TOKEN}")

    masked = report(client, format, q=TOKEN, download=1).text

    assert TOKEN[4:12] not in masked
    assert PASSWORD not in masked
    assert "[masked] opens postgres://app:[masked]@db/orders, so type [masked]" in masked
    assert opening in report(client, format, secrets="shown").text


def test_the_saved_file_needs_nothing_else_and_runs_nothing(client):
    store(compacted('<script>x</script> <img src="http://a.invalid/x"> ![](http://a.invalid/y)', image()).records)

    response = report(client, "incident/", download=1)

    assert response["Content-Disposition"].startswith("attachment")
    assert "default-src 'none'" in response["Content-Security-Policy"]
    assert re.findall(r'(?:src|href)="([^"]*)', response.text) == ["data:,", "data:image/png;base64,aW1hZ2U="]
    assert "<script" not in response.text


def test_each_page_leads_to_it_with_its_phrase_and_its_message(client, attempt):
    entry = Entry.objects.get(position=4)
    for page in (attempt.conversation, attempt, entry):
        html = client.get(page.get_absolute_url(), {"q": "checkout"}).text
        text = client.get(re.search(r'href="([^"]+)">Incident report', html)[1].replace("&amp;", "&")).text

        assert "<h2>Trace" in text
        assert ("Message 4: model" in text) == (page is entry)


def test_a_false_alarm_is_listed_without_its_evidence(client, attempt):
    triage.mark(Finding.objects.all(), "false-alarm")

    text = report(client).text

    assert "False alarm · warning" in text
    assert "Evidence" not in text


def test_a_long_original_is_cut_around_the_phrase_and_says_so(client):
    store(compacted("word " * MAX_CHARACTERS + "The needle. " + "word " * MAX_CHARACTERS).records)

    text = report(client, q="the needle").text

    assert "word The needle. word" in text
    assert "These are characters 90,001 to 110,000 of 200,012." in text


def test_its_queries_do_not_grow_with_the_conversation(client):
    counts = []
    for rounds in (2, 6):
        agent = Client(project=str(rounds))
        for number in range(rounds):
            agent.turn("Look at checkout", image(f"aW1hZ2U{number}"))
            agent.talk(4).swap(agent.compact())
        store(agent.talk(1).records)
        address = Conversation.objects.get(project__name=rounds).get_absolute_url()
        with CaptureQueriesContext(connection) as queries:
            assert client.get(f"{address}incident/?q=checkout").status_code == 200
        counts.append(len(queries))

    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    ("format", "fix", "message"),
    [
        ("incident/", "Raise <code>max_tokens</code>.", "`as said`"),
        ("incident.md", "Raise `max_tokens`.", r"\`as said"),
    ],
)
def test_backticks_mark_code_only_in_a_fix(client, format, fix, message):
    store(compacted().records)
    Finding.objects.update(fix="Raise `max_tokens`.", message="It lost `as said`.")

    text = report(client, format).text

    assert fix in text
    assert message in text
