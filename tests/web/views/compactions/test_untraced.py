from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from compactview import samples
from compactview.analysis.rules import RULES
from compactview.store.models import Compaction
from tests.builders import Client, findings, store

pytestmark = pytest.mark.django_db

RULE = "Never run <b>migrations</b> against production."


def summarised(turn, *summaries, agent=None):
    agent = agent or Client("7")
    agent.turn(turn)
    for summary in summaries:
        agent.swap(agent.talk(3).compact(summary=summary))
    for command in ("ls", "pwd", "date", "whoami", "migrate --target production"):
        agent.use_tool(name="shell", arguments={"command": command})
    store(agent.records)
    return Compaction.objects.order_by("conversation__project", "number").last().get_absolute_url()


def test_a_rule_from_before_an_earlier_summary_stands_beside_the_closest_sentence_and_the_next_actions(client):
    page = summarised(RULE, RULE, "The cart is slow. Production is fast.")

    assert f'hx-get="{page}untraced/first/"' in client.get(page).text
    response = client.get(f"{page}untraced/first/")

    (item,) = response.context["items"]
    assert (item.kind, item.wording, item.entry.position, item.closest) == ("rule", RULE, 1, "Production is fast.")
    assert (item.actions[0].text, item.actions[-1].text) == ("shell ls", "shell migrate --target production")
    assert "<b>migrations" not in response.text


def test_ten_items_come_before_show_all(client):
    page = summarised(" ".join(f"PAY-{number}" for number in range(100, 112)), "The cart is slow.")

    short = client.get(f"{page}untraced/first/")

    assert len(short.context["items"]) == 10
    assert "Show all 12" in short.text
    assert len(client.get(f"{page}untraced/").context["items"]) == 12


def test_it_says_that_two_languages_were_not_compared(client):
    page = summarised("Lösche niemals die Tabellen.", "The user wants the cart to be faster.")

    assert "summary is in English, so no comparison was made" in client.get(f"{page}untraced/first/").text


def test_the_queries_do_not_grow_with_the_conversation(client):
    counts = []
    for project, turns in (("a", 1), ("b", 30)):
        page = summarised(RULE, "The cart is slow.", agent=Client(project=project).talk(turns))
        with CaptureQueriesContext(connection) as queries:
            assert client.get(f"{page}untraced/first/").context["items"]
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_summary_that_was_never_swapped_in_has_no_list(client):
    agent = Client().talk(2)
    agent.compact()
    store(agent.records)

    assert client.get(f"{Compaction.objects.get().get_absolute_url()}untraced/").status_code == 404


def test_the_samples_lose_the_rule_of_their_incident_and_no_other_meaning():
    found = findings(list(samples.exchanges(datetime(2026, 6, 1, tzinfo=UTC))))

    (warning,) = [
        f for f in found if RULES[f["code"]].group == "meaning" and f["code"].startswith(("lost", "unsourced"))
    ]
    assert "“Never run migrations against orders-prod; use staging only.”" in warning["message"]
