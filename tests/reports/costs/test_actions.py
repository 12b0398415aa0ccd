"""Worked by hand. A token costs 3,000 nano-dollars in, 15,000 out, 300 from the cache, and 3,750 or 6,000 into it."""

import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from compactview.reports.costs.actions import ranking
from compactview.reports.costs.actions.ranking import what_to_change
from compactview.reports.costs.clients import API, CLAUDE_CODE, PI, clients_of
from compactview.reports.costs.ledger import Ledger
from compactview.reports.selection import Selection
from compactview.store.models import Conversation
from tests.analysis.costs.test_payoffs import cached_client
from tests.builders import THRESHOLD, Client, store, usage
from tests.sources.pi import sessions as pi
from tests.transcripts import Session

pytestmark = pytest.mark.django_db


def actions(records=None):
    if records:
        store(records)
    return {action.code: action for action in what_to_change(Ledger(Selection()))}


def steady(calls, size, *, pause=0, rewrites=False, system=None):
    """A conversation whose prompt grows to `size` in its second call and stays there."""
    agent = Client()
    for number in range(calls):
        read = 0 if rewrites or not number else 1_000 if number == 1 else size
        agent.turn(
            used=usage(0, 0, cache_read=read, cache_write=(size if number else 1_000) - read),
            **({"system": system.format(number)} if system else {}),
        )
        agent.now += timedelta(minutes=pause)
    return agent


def growing(calls=30, first=20_000, growth=10_000, tool="Bash"):
    """A session in which each call reads one more result of the tool."""
    session = Session()
    session.say("Find the slow test.")
    for number in range(calls):
        read = first + (number - 1) * growth if number else 0
        used = usage(0, 0, cache_read=read, cache_write=growth if number else first)
        session.reply({"type": "tool_use", "id": f"t{number}", "name": tool, "input": {}}, used=used)
        session.say([{"type": "tool_result", "tool_use_id": f"t{number}", "content": "okay" * growth}])
    return session


def test_a_short_cached_conversation_needs_no_change(client):
    assert actions(steady(10, 20_000).records) == {}
    assert "No change" in client.get("/costs/actions/").text


def test_a_client_that_does_not_cache_is_told_to():
    agent = Client().talk(1, used=usage(1_000, 0)).talk(10, used=usage(20_000, 0))
    (action,) = actions(agent.records).values()
    assert (action.code, action.saving) == ("turn-on-cache", 20_000 * (10 * 3_000 - 3_750 - 9 * 300))


def test_a_changing_system_prompt_is_named():
    found = actions(steady(11, 20_000, rewrites=True, system="It is 9:{:02}.").records)
    assert list(found) == ["keep-cache"]
    assert found["keep-cache"].saving == (1_000 + 9 * 20_000) * (3_750 - 300)
    assert "changed system prompt, 10 times" in found["keep-cache"].evidence


def test_a_break_without_a_reason_gives_no_advice():
    assert actions(steady(11, 20_000, rewrites=True).records) == {}


def test_the_hourly_cache_is_credited_less_its_dearer_writes():
    found = actions(steady(11, 20_000, pause=20, rewrites=True).records)
    assert list(found) == ["hourly-cache"]
    assert found["hourly-cache"].saving == 201_000 * 3_750 - 20_000 * 6_000 - 181_000 * 300


def test_another_model_is_not_told_about_claudes_cache():
    agent = Client().talk(11, used=usage(20_000, 0))
    for record in agent.records:
        record["request"]["model"] = record["response"]["model"] = "gpt-4.1"
    assert not {"turn-on-cache", "hourly-cache"} & actions(agent.records).keys()
    assert Ledger(Selection()).spend.total


def test_a_summary_before_a_break_spares_the_cache_write():
    agent = Client()
    agent.turn(used=usage(0, 0, cache_write=10_000))
    agent.turn(used=usage(0, 0, cache_read=10_000, cache_write=80_000))
    agent.now += timedelta(hours=3)
    agent.turn(used=usage(0, 0, cache_write=90_000))
    # A trigger would catch that context too, but loses more on conversations that end soon after passing it.
    for other in (Client() for _ in range(6)):
        other.turn(used=usage(0, 0, cache_write=75_000))
        other.turn(used=usage(0, 0, cache_read=75_000, cache_write=10_000))
        agent.records += other.records
    action = actions(agent.records)["compact-before-breaks"]
    assert action.saving == (90_000 - 12_000) * 3_750 - 90_000 * 300 - 2_000 * 15_000


def test_a_trigger_comes_with_the_clients_setting_and_its_price():
    action = actions(growing(80, growth=5_000).lines)["trigger"]
    trigger = int(action.title.split()[2].replace(",", ""))
    assert f'"autoCompactWindow": {trigger + 33_000}' in action.how
    assert action.price.startswith("1 of 1 session would reach a second compaction, instead of 0.")
    assert "what a second summary would lose is unknown" in action.price
    assert "`compactview hook install`" in action.price


@pytest.mark.parametrize("pause", [0, 20])
def test_a_trigger_names_its_saving_as_the_only_change_if_that_differs(pause):
    agent = Client()
    for number in range(40):
        agent.turn(used=usage(0, 0, cache_write=10_000 * (number + 1)))
        agent.now += timedelta(minutes=pause)
    found = actions(agent.records)
    assert (
        ("hourly-cache" in found) == ("As the only change, it would save $" in found["trigger"].evidence) == bool(pause)
    )


def test_trimming_is_credited_only_with_what_compaction_leaves():
    found = actions(growing(30, first=48_000).lines)
    spend = Ledger(Selection()).spend
    assert [action.saving for action in found.values()] == sorted((a.saving for a in found.values()), reverse=True)
    assert found["trim-output"].title == "Trim the results of Bash"
    assert "bashOutputMaxChars" in found["trim-output"].how
    assert found["trigger"].saving + 4 * found["trim-output"].saving < spend.cause_history
    assert found["trim-preamble"].saving == 7_000 * 29 * 300


def test_open_findings_are_actions_until_they_are_marked(client):
    stuck = Client().talk(3, context=60_000, context_management=THRESHOLD)
    assert "threshold-not-firing" in actions(stuck.records)
    client.post("/findings/mark/", {"every": "threshold-not-firing", "status": "fixed"})
    assert "threshold-not-firing" not in actions()


def test_there_are_at_most_five_and_they_save_less_than_was_spent(monkeypatch):
    store(growing(30, first=48_000).lines, "session.jsonl")
    agents = (
        Client().talk(11, used=usage(40_000, 0)),
        steady(11, 40_000, rewrites=True, system="It is 9:{:02}."),
        steady(11, 40_000, pause=20, rewrites=True),
    )
    found = actions([record for agent in agents for record in agent.records])
    assert len(found) == 5
    assert found["trigger"].title.endswith("(Claude Code)")
    assert found["keep-cache"].title.endswith("(API)")
    assert sum(action.saving for action in found.values()) < Ledger(Selection()).spend.total


def test_claude_code_is_recognised_behind_a_proxy():
    metadata = {"user_id": json.dumps({"session_id": "0a1b2c3d-0000-4000-8000-000000000001"})}
    store([*Client(user="proxied").talk(1, metadata=metadata).records, *Client(user="app").talk(1).records])
    clients = clients_of(Conversation.objects.all())
    assert {each.user: clients[each.pk] for each in Conversation.objects.all()} == {"proxied": CLAUDE_CODE, "app": API}


def test_another_agents_session_is_not_taken_for_claude_codes():
    session = pi.Session()
    session.turn("Map the columns.")
    store(session.lines)
    assert list(clients_of(Conversation.objects.all()).values()) == [PI]


def test_the_review_and_the_export_have_them_and_a_tools_name_stays_text(client):
    store(growing(12, tool="<b>run</b>").lines)
    for page in (client.get("/costs/review/").text, client.get("/costs/actions/").text):
        assert "Trim the results of &lt;b&gt;run&lt;/b&gt;" in page
    exported = json.loads(client.get("/costs/json/").getvalue())["actions"]
    assert [each["code"] for each in exported] == list(actions())


def test_a_large_selection_is_replayed_only_on_request(client, monkeypatch):
    store(growing(12).lines)
    assert 'hx-trigger="load"' in client.get("/costs/").text
    monkeypatch.setattr(ranking, "MAX_CALLS_UNASKED", 11)
    assert "Replay all 12 calls" in client.get("/costs/").text
    assert json.loads(client.get("/costs/json/").getvalue())["actions"] is None
    assert "Trim the results" in client.get("/costs/review/").text


def test_queries_do_not_grow_with_the_selection():
    def queries():
        with CaptureQueriesContext(connection) as captured:
            actions()
        return len(captured)

    store(cached_client().records)
    few = queries()
    store([record for _ in range(5) for record in cached_client().records], "more.jsonl")
    assert queries() == few
