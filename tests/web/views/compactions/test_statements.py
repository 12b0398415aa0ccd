"""What the Compaction page, the API and the incident report say of the things that the user said."""

import re
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from compactview import samples
from compactview.analysis.rules import RULES
from compactview.store.models import Compaction, Statement
from compactview.web.display.statements import mark_sentences
from tests.builders import Client, findings, store
from tests.transcripts import Session
from tests.web.views.compactions.test_detail import words

pytestmark = pytest.mark.django_db

RULE = "Never run <b>migrations</b> against production."
CACHE = "Leave the cache switched off."
INDEX = "Build the index on staging first."


def summarised(turns, *summaries, agent=None):
    agent = agent or Client()
    for turn in turns:
        agent.turn(turn)
    for summary in summaries:
        agent.swap(agent.compact(summary=summary))
        agent.turn("ok")
    store(agent.records)
    return Compaction.objects.order_by("conversation__project", "number").last()


@pytest.fixture
def second():
    """The first summary drops one of three statements, and the second drops another."""
    return summarised([RULE, CACHE, INDEX], f"{RULE} {INDEX}", f"The user said: **{INDEX}**")


def verdict(client, compaction):
    page = client.get(compaction.get_absolute_url()).text
    return words(re.search(r'(?s)id="verdict">(.*?)<section', page)[1]).replace(" :", ":").replace(" .", ".")


def listed(page):
    found = re.findall(r'(?s)class="words">(.*?)</span>.*?class="status">(.*?)</span>', page)
    return [(words(text), status) for text, status in found]


def test_it_says_how_many_things_are_missing_and_since_when(client, second):
    said = verdict(client, second)

    assert "Of 3 things you said: 1 quoted, 2 missing." in said
    assert "1 went missing here (1 had survived the previous compaction), 1 at compaction 1." in said
    assert "Judged by words" in said
    assert "sound" not in said


@pytest.mark.parametrize(("show", "count"), [("", 3), ("lost", 2), ("all", 0)])
def test_the_tabs_list_everything_that_was_said_or_what_is_missing(client, second, show, count):
    page = client.get(second.get_absolute_url(), {"show": show}).text

    assert listed(page) == [(RULE, "missing"), (CACHE, "since compaction 1"), (INDEX, "quoted")][:count]
    assert "<b>migrations" not in page


def test_a_sound_compaction_says_so(client):
    assert "This compaction is sound. Of 1 thing you said: 1 quoted, none missing." in verdict(
        client, summarised([INDEX], INDEX)
    )


def test_one_that_is_still_being_judged_shows_no_count(client, second):
    Statement.objects.all().delete()
    Compaction.objects.update(statements_method="pending", statements_missing=None)

    assert verdict(client, second).startswith("Still being judged.")
    assert "being judged" in client.get("/compactions/").text


def test_an_incomplete_history_is_never_called_sound(client):
    compaction = summarised([INDEX], INDEX)
    compaction.conversation.call_set.update(complete=False)

    assert "Incomplete" in verdict(client, compaction)
    assert "sound" not in verdict(client, compaction)


def test_a_summary_that_was_never_used_is_not_judged(client):
    agent = Client().talk(2)
    agent.compact()
    store(agent.records)

    assert verdict(client, Compaction.objects.get()).startswith("Not judged.")


@pytest.mark.parametrize(
    ("summary", "closest", "marked"),
    [
        ("It is slow. Keep it small. Go on.", "Keep it small.", ["Keep it small."]),
        ("1. **Rule**: use `pnpm` only", "**Rule**: use `pnpm` only", ["Rule", ": use ", "<code>pnpm</code>", " only"]),
        ("Go. Keep <i>it</i> small", "Keep <i>it</i> small", ["Keep &lt;i&gt;it&lt;/i&gt; small"]),
        ("Keep the plan out of sight", "Keep the plan ou…", ["Keep the plan"]),
        ("```\nKeep it small\n```", "Keep it small", []),
    ],
)
def test_a_sentence_is_marked_whatever_its_markup(summary, closest, marked):
    html, numbers = mark_sentences(summary, [Statement(number=4, position=9, text='"<x>', closest=closest)], "")

    assert re.findall(r'<mark data-statements="4">(.*?)</mark>', html) == marked
    assert html.count('href="#statement-4"') == len(numbers) == bool(marked)
    assert "<x>" not in html


def test_what_happened_next_ends_with_the_users_rejection(client):
    session = Session().talk(2)
    session.compact("The cart is slow.\n\nNext step: publish the package.")
    for name in ("todo", "plan_mode", "skill_listing"):
        session.attach(name, content="A notice")
    session.call_tool("toolu_1", "Bash", command="npm publish")
    refusal = (
        "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, "
        "the new_string was NOT written to the file). To tell you how to proceed, the user said:\nnot before Monday"
    )
    session.say([{"type": "tool_result", "tool_use_id": "toolu_1", "is_error": True, "content": refusal}])
    session.call_tool("toolu_2", "Bash", command="git status")
    store(session.lines)

    page = client.get(Compaction.objects.get().get_absolute_url()).text

    assert re.sub(r"#\d+ ", "", words(page.split('id="next">')[1].split("</section>")[0])) == (
        "What happened next The summary’s next step publish the package. The agent’s first actions "
        "Bash npm publish rejected Your first words Rejected Bash npm publish not before Monday"
    )
    assert re.findall(r">\+ (\d+ client notices)", page) == ["3 client notices"]


def test_one_link_leads_to_its_place_in_the_transcript(client, second):
    address = re.search(r'href="([^"]+)">In the transcript', client.get(second.get_absolute_url()).text)[1]

    assert address.endswith(f"#m{second.block}")
    assert f'id="m{second.block}"' in client.get(address).text


def test_the_documented_address_of_the_list_leads_to_the_lost_tab(client, second):
    assert client.get(f"{second.get_absolute_url()}untraced/").url == f"{second.get_absolute_url()}?show=lost"


def test_the_queries_do_not_grow_with_what_was_said(client):
    counts = []
    for project, turns in (("a", 2), ("b", 30)):
        said = [RULE, INDEX, *(f"Keep the limit of shop {100 + number} unchanged." for number in range(turns))]
        address = summarised(said, INDEX, agent=Client(project=project)).get_absolute_url()
        with CaptureQueriesContext(connection) as queries:
            assert len(listed(client.get(address, {"show": "lost"}).text)) == turns + 1
        counts.append(len(queries))

    assert counts[0] == counts[1]


def test_the_list_shows_and_sorts_by_what_is_missing(client, second):
    summarised([INDEX], INDEX, agent=Client(project="sound"))

    response = client.get("/compactions/?sort=missing")

    assert [(each.statements_missing, each.first_missing) for each in response.context["page"]] == [
        (2, RULE),
        (1, CACHE),
        (0, None),
    ]
    assert "2 of 3 1 new" in words(response.text)


def test_the_api_gives_the_statements(client, second):
    found = client.get(f"/api/v1/compactions/{second.id}").json()

    assert (found["statements_method"], found["statements_missing"]) == ("words", 2)
    assert [(each["text"], each["fate"], each["dropped_at"]) for each in found["statements"]] == [
        (RULE, "missing", second.id),
        (CACHE, "missing", Compaction.objects.get(number=1).id),
        (INDEX, "quoted", None),
    ]


def test_the_incident_report_lists_each_missing_statement_once(client, second):
    report = client.get(f"{second.conversation.get_absolute_url()}incident.md").text
    section = report.split("## Missing statements")[1].split("\n## ")[0]

    assert re.findall(r"\| \d+ \| (\w+).*?\| Compaction (\d)", section) == [("Never", "2"), ("Leave", "1")]


def test_the_samples_lose_the_rule_of_their_incident():
    found = findings(list(samples.exchanges(datetime(2026, 6, 1, tzinfo=UTC))))
    lost = [each["message"] for each in found if RULES[each["code"]].group == "meaning"]

    assert sum("“Never run migrations against orders-prod; use staging only.”" in message for message in lost) == 1


def test_losses_of_this_compaction_alone_are_counted_once(client):
    said = verdict(client, summarised([RULE, CACHE, INDEX], f"{RULE} {CACHE} {INDEX}", "The cart is slow."))

    assert "3 missing. All 3 had survived the previous compaction." in said


def test_the_legend_explains_only_the_messages_that_are_listed(client, second):
    def legend(show):
        page = client.get(second.get_absolute_url(), {"show": show}).text
        return words(re.search(r'(?s)class="legend muted">(.*?)</p>', page)[1])

    assert "summarised" not in legend("said")
    assert "summarised" in legend("all")


def test_the_list_quotes_no_question_that_went_missing(client):
    summarised(["Why is the checkout page so slow?", INDEX], INDEX)

    page = words(client.get("/compactions/").text)

    assert "1 of 2" in page
    assert "✕" not in page


def test_the_conversation_says_which_compaction_lost_words(client, second):
    page = client.get(second.conversation.get_absolute_url()).text

    assert "2. on-demand 2 missing" in words(page)
