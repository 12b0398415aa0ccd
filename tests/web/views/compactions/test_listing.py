"""The failures in the list of compactions. test_statements.py has what it shows of missing statements."""

import re
from html import unescape

import pytest

from compactview.store.models import Compaction
from tests.builders import Client, findings, store
from tests.transcripts import Session


def failed_in_client(error):
    session = Session().talk(1)
    session.add("system", subtype="status", compact_result="failed", compact_error=error)
    return session.lines


@pytest.fixture
def failures(attempt):
    agent = Client().talk(2)
    for reason in ("max_tokens", "tool_use", "tool_use", "brand_new"):
        agent.compact(stop_reason=reason)
    agent.fail(compaction={"type": "summarize"})
    agent.threshold("Go on", failed=True)
    agent.threshold("Go on again")
    store(agent.records, "failed.jsonl")
    store(failed_in_client("Conversation too long"), "session.jsonl")
    return set(Compaction.objects.exclude(outcome="ok"))


def test_every_failure_is_in_one_row_which_opens_just_those(client, failures):
    rows = client.get("/compactions/").context["failures"]
    opened = {
        row.reason: list(client.get("/compactions/", {"stop_reason": row.reason}).context["page"]) for row in rows
    }

    assert {row.reason: row.attempts for row in rows} == {reason: len(found) for reason, found in opened.items()}
    assert opened.keys() == {"max_tokens", "tool_use", "other", "rejected", "null-block", "client"}
    assert sum(row.attempts for row in rows) == len(failures) == 7
    assert {each for found in opened.values() for each in found} == failures


def test_a_rows_fix_is_the_one_on_its_attempts_pages(client, failures):
    for row in client.get("/compactions/").context["failures"]:
        for found in client.get("/compactions/", {"stop_reason": row.reason}).context["page"]:
            fixes = list(found.finding_set.values_list("fix", flat=True))
            assert fixes if row.reason in ("client", "rejected") else row.explanation.fix in fixes


def test_a_stop_reason_finds_no_attempt_that_succeeded(client, failures):
    assert Compaction.objects.filter(outcome="ok", stop_reason="end_turn").exists()
    assert not client.get("/compactions/?stop_reason=end_turn").context["page"]


def test_the_overview_opens_the_failures(client, failures):
    address = re.search(r'(?s)Failed compactions</dt>.*?href="(.*?)"', client.get("/").text)[1]

    assert set(client.get(unescape(address)).context["page"]) == failures


def test_a_list_of_only_failures_gives_no_failure_rate(client, failures):
    assert "attempts failed (" in client.get("/compactions/").text
    assert "attempts failed (" not in client.get("/compactions/?outcome=failed").text


def test_without_failures_there_is_no_table(client, attempt):
    assert "Why attempts failed" not in client.get("/compactions/").text


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("Not enough messages to compact.", "Nothing needs fixing"),
        ("Conversation too long.", "Go back a few messages"),
        ("Connection error.", "Deal with what the client reported"),
    ],
)
def test_the_advice_for_a_clients_failure_follows_its_message(error, advice):
    (finding,) = findings(failed_in_client(error))

    assert advice in finding["fix"]


def test_the_overview_opens_the_compactions_that_lost_something(client, attempt, failures):
    address, count = re.search(r'(?s)lost something</dt>.*?href="(.*?)">(\d+)', client.get("/").text).groups()

    assert list(client.get(unescape(address)).context["page"]) == [attempt]
    assert count == "1"


def test_a_row_names_its_worst_open_finding(client, attempt):
    finding = attempt.finding_set.get()
    assert finding.message in client.get("/compactions/").text

    client.post("/findings/mark/", {"status": "fixed", "finding": finding.id})
    assert finding.message not in client.get("/compactions/").text
