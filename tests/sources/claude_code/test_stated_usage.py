"""The totals that the client states in `cost-state` and `result` lines."""

import pytest

from compactview.analysis.pipeline import Analysis
from compactview.sources.calls import CallReader
from tests.builders import MODEL, usage
from tests.transcripts import Session, calls, conversation, outline, read

HAIKU = "claude-haiku-4-5"


def state(session, input, output, model=MODEL, others=None):
    totals = {model: (input, output)} | (others or {})
    counts = {name: {"inputTokens": each[0], "outputTokens": each[1]} for name, each in totals.items()}
    session.lines.append({"type": "cost-state", "sessionId": session.fields["sessionId"], "modelUsage": counts})


def sums(*files):
    totals = conversation(*files).totals
    return totals.calls, totals.input, totals.output, totals.unrecorded_summaries


def compacted():
    session = Session().talk(2)
    state(session, 2000, 200, f"{MODEL}[1m]")
    session.compact(preTokens=1100)
    state(session, 3200, 650, f"{MODEL}[1m]")
    return session


def test_the_growth_across_a_compaction_is_its_summary_call():
    session = compacted()
    assert calls(session.lines)[-1].usage.top_level[:2] == (1200, 450)
    assert sums(session.lines) == sums(session.lines, session.fork().lines) == (3, 3200, 650, 0)


def test_line_by_line_gives_the_same():
    lines, reader, current = compacted().lines, CallReader(), {}
    for number, line in enumerate(lines):
        (record,) = read([line])
        record.envelope["lines"][0][0] = number + 1
        current |= {call.name: call.usage for call in reader.add([record]).calls if not call.is_unanswered}
    assert current == {call.name: call.usage for call in calls(lines)}


def test_two_summaries_under_one_total_are_counted_but_not_told_apart():
    session = Session().talk(1)
    for _ in range(2):
        session.compact(preTokens=1100)
        session.talk(1)
    state(session, 5400, 900)
    assert sums(session.lines) == (3, 5400, 900, 0)
    assert [(each.cost, bool(each.estimate)) for each in conversation(session.lines).compactions] == [(None, True)] * 2


def test_calls_without_a_line_count_for_their_own_model():
    session = Session().talk(1)
    state(session, 1000, 100, others={HAIKU: (300, 20)})
    (step,) = conversation(session.lines).steps
    assert [(charge.model, charge.tokens.input) for charge in step.bill.charges] == [(MODEL, 1000), (HAIKU, 300)]
    assert step.tokens.prompt == 1000


def test_a_subagent_counts_once_with_or_without_its_file():
    session = Session()
    session.say("Go")
    session.call_tool("start", "Agent", prompt="Look around")
    agent = session.subagent("scout")
    agent.turn("Look around", model=HAIKU, used=usage(700, 2), stop_reason=None)
    session.result("start")
    session.reply()
    state(session, 2000, 200, others={HAIKU: (700, 90)})
    assert (sums(session.lines), sums(session.lines, agent.lines)) == ((2, 2700, 290, 0), (3, 2700, 290, 0))
    assert not any(call.unrecorded_subagents for call in calls(session.lines))


@pytest.mark.parametrize("totals", [(90_000, 900), (500, 50), (2000, 200, "an-alias")])
def test_totals_that_are_not_of_these_calls_add_nothing(totals):
    session = Session().talk(2)
    state(session, *totals)
    assert sums(session.lines) == (2, 2000, 200, 0)


def streamed(*used):
    session = Session()
    for number, each in enumerate(used, 1):
        session.reply("word " * 100 * number, used=each, stop_reason=None)
    return session


@pytest.mark.parametrize("second", [usage(3000, 1), usage(0, 0)])
def test_a_streams_replies_add_up_to_their_result_line(second):
    session = streamed(usage(1000, 1), second)
    session.end_turn(usage(4000, 901), (4000, 901))
    first, last = (call.usage for call in calls(session.stream))
    assert (first.top_level.input, last.top_level.input, first.final, last.final) == (1000, 3000, True, True)
    assert first.top_level.output + last.top_level.output == 901
    assert first.top_level.output < last.top_level.output


def test_a_result_that_covers_other_replies_too_completes_none():
    session = streamed(usage(1000, 1))
    session.end_turn(usage(4000, 900), (4000, 900))
    assert conversation(session.stream).totals.lower_bound_calls == 1


def test_an_opening_count_beside_a_stop_reason_is_not_final():
    session = Session()
    session.reply("word " * 2000, used=usage(1000, 30))
    session.reply("A short answer.", used=usage(1000, 5))
    assert [call.usage.final for call in calls(session.lines)] == [False, True]


def test_the_system_prompt_is_a_preamble_and_no_message():
    session = Session()
    session.say("Go")
    session.attach("prompt_snapshot", systemPrompt=["Be brief.", "Never deploy."])
    session.reply()
    session.compact()
    session.turn("Next")
    first, _, last = calls(session.lines)
    assert (outline(first), first.system, last.system) == (["Go"], *["Be brief.\n\nNever deploy."] * 2)


@pytest.mark.parametrize("turns", [1, 2])
def test_sessions_behind_a_relay_with_one_response_id_stay_apart(turns):
    sessions = {"rye": Session(), "spelt": Session()}
    for name, session in sessions.items():
        for number in range(turns):
            session.turn(f"{name} {number}", id="relay")
    reviews = Analysis(calls(*(session.lines for session in sessions.values()))).reviews
    assert [review.conversation.totals.calls for review in reviews] == [turns, turns]
