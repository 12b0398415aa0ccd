import pytest

from compactview.reports.search.traces import SHOWN_COMPACTIONS, trace, trace_at
from compactview.reports.selection import Selection
from compactview.store.models import Call
from tests.builders import Client, store
from tests.transcripts import Session

pytestmark = pytest.mark.django_db

RULE = "Never touch orders-prod"
WITH, WITHOUT = f"The user said: {RULE}.", "The cart is slow. Production orders are off limits."


def told():
    client = Client()
    client.turn(f"{RULE}, please.")
    return client.talk(1)


def compact(client, *summaries):
    for summary in summaries:
        client.swap(client.compact(summary=f"{summary} ({len(client.records)})"))
        client.talk(1)
    return client


def traced(client, phrase="never  TOUCH orders-prod"):
    store(client.records)
    (found,) = trace(Selection(), phrase)
    return found


def outcome(client):
    found = traced(client)
    return found.verdict, found.compaction and found.compaction.number


@pytest.mark.parametrize(
    ("summaries", "expected"),
    [
        ((), ("in-context", None)),
        ((WITH,), ("in-summary", None)),
        ((WITH, WITH), ("in-summary", None)),
        ((WITHOUT,), ("dropped", 1)),
        ((WITH, WITHOUT, WITHOUT), ("dropped", 2)),
    ],
)
def test_a_phrase_is_followed_through_the_summaries(summaries, expected):
    assert outcome(compact(told(), *summaries)) == expected


@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        (WITHOUT, (), ("reintroduced", 1)),
        (WITHOUT, (WITH,), ("reintroduced", 1)),
        (WITHOUT, (WITHOUT,), ("dropped", 2)),
        (WITH, (), ("in-context", None)),
    ],
)
def test_a_phrase_that_is_said_again(first, then, expected):
    client = compact(told(), first)
    client.turn(RULE)
    assert outcome(compact(client, *then)) == expected


def test_a_kept_tail_keeps_it_in_context():
    client = Client().talk(1)
    client.turn(RULE)
    client.swap(client.compact(client.messages[:2]), keep=2)
    found = traced(client.talk(1))
    assert (found.verdict, [stage.fate for stage in found.stages]) == ("in-context", ["kept"])


def test_a_summary_can_be_its_only_source():
    assert outcome(compact(Client().talk(2), WITH, WITH)) == ("summary-only", None)


def test_nothing_is_dropped_before_the_swap():
    client = told()
    client.compact(summary=WITHOUT)
    assert outcome(client.talk(2)) == ("in-context", None)


def test_a_rewind_to_before_the_compactions_loses_nothing():
    client = told()
    earlier = list(client.messages)
    compact(client, WITHOUT, WITHOUT).messages = earlier
    assert outcome(client.talk(1)) == ("in-context", None)


def test_no_compaction_is_blamed_for_what_the_client_left_out():
    client = told().talk(1)
    del client.messages[:2]
    assert outcome(compact(client.talk(1), WITHOUT)) == ("dropped", None)


@pytest.mark.parametrize(
    ("paused", "turns", "expected"),
    [
        (False, 0, ("dropped", 1)),
        (False, 1, ("dropped", 1)),
        (True, 0, ("in-context", None)),
        (True, 1, ("dropped", 1)),
    ],
)
def test_a_threshold_block_hides_what_the_client_still_sends(paused, turns, expected):
    client = told()
    client.threshold(summary=WITHOUT, paused=paused)
    assert outcome(client.talk(turns)) == expected


def test_a_cleared_tool_result_is_dropped():
    client = Client()
    client.use_tool(RULE)
    edits = [{"type": "clear_tool_uses_20250919", "cleared_tool_uses": 1, "cleared_input_tokens": 500}]
    client.turn()["response"]["context_management"] = {"applied_edits": edits}
    assert outcome(client) == ("dropped", 1)


def test_what_the_system_prompt_holds_is_not_dropped():
    client = told()
    client.parameters["system"] = RULE
    found = traced(compact(client, WITHOUT))
    assert (found.verdict, found.compaction, found.in_system_prompt) == ("in-context", None, True)


def test_a_drop_comes_with_the_original_the_closest_sentence_and_later_mentions():
    client = compact(told(), WITHOUT)
    client.turn(RULE)
    found = traced(client)
    assert found.original.position == 1
    assert found.drop.closest == "Production orders are off limits."
    assert [entry.position for entry in found.drop.then.entries] == [8]


def test_the_verdict_at_each_call():
    client = Client().talk(1)
    client.turn(RULE)
    compact(client, WITH, WITHOUT).turn(RULE)
    store(client.records)
    calls = Call.objects.filter(summarises=False).order_by("step")
    verdicts = [trace_at(Selection(), RULE, call.id).verdict for call in calls]
    assert verdicts == ["unread", "in-context", "in-summary", "dropped", "reintroduced"]
    assert trace_at(Selection(), "zebra", calls[0].id).verdict == "never-said"
    assert trace_at(Selection(readable=frozenset()), RULE, calls[0].id) is None


def test_a_summary_that_is_written_later_does_not_count_at_an_earlier_call():
    store(compact(Client().talk(1), WITH).records)
    assert trace_at(Selection(), RULE, Call.objects.get(step=1).id).verdict == "unread"


def test_a_long_trace_is_abridged_but_keeps_its_drop():
    found = traced(compact(told(), *[WITH] * 3, *[WITHOUT] * 9))
    assert len(found.stages) == SHOWN_COMPACTIONS
    assert sum(1 + stage.skipped for stage in found.stages) == 12
    assert [stage.compaction.number for stage in found.stages if stage.fate == "dropped"] == [4]


def test_a_transcript_is_traced_through_its_boundary():
    session = Session()
    session.turn(RULE)
    session.talk(1).compact(WITHOUT)
    store(session.talk(1).lines)
    (found,) = trace(Selection(), RULE)
    assert (found.verdict, found.compaction.kind) == ("dropped", "client")


def test_what_only_a_subagent_met_is_traced_to_its_own_end():
    session = Session().talk(1)
    helper = session.subagent("helper")
    helper.turn(RULE)
    session.compact(WITHOUT)
    store(session.talk(1).lines)
    store(helper.lines, "agent.jsonl")
    (found,) = trace(Selection(), RULE)
    assert (found.verdict, found.call.agent, found.stages) == ("in-context", "helper", [])


def test_a_request_without_its_response_is_traced():
    store([{"request": record["request"]} for record in told().records[:1]])
    conversation = Call.objects.get().conversation_id
    assert [found.verdict for found in trace(Selection(conversation=conversation), RULE)] == ["in-context"]
