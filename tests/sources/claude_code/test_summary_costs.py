from datetime import timedelta

import pytest

from tests.builders import MODEL, usage
from tests.transcripts import Session, conversation


def compacting_turns(model=MODEL, earlier=0):
    session = Session().talk(1)
    session.end_turn(usage(), (earlier + 1000, 100), model)
    session.compact()
    session.turn("Next")
    session.end_turn(usage(), (earlier + 92_000, 2200), model)
    return session


@pytest.mark.parametrize("model", [MODEL, f"{MODEL}[1m]"])
@pytest.mark.parametrize("with_session_file", [False, True])
def test_a_streams_summary_costs_what_its_result_leaves_unexplained(model, with_session_file):
    session = compacting_turns(model)
    file = [line for line in session.lines if with_session_file and line["type"] != "result"]
    (compaction,) = conversation(session.stream, file).compactions
    assert (compaction.cost, compaction.estimate) == (90_000 * 3000 + 2000 * 15_000, None)


def test_totals_from_before_the_stream_are_not_charged_to_the_summary():
    stream = compacting_turns(earlier=5_000_000).stream
    (compaction,) = conversation(stream[2:]).compactions
    assert compaction.cost is None


def test_a_summary_agent_is_the_boundarys_writer_however_long_it_thought():
    session = Session().talk(1)
    agent = session.subagent("acompact-1")
    options = {"id": "msg_summary", "used": usage(90_000, 6), "stop_reason": None}
    agent.reply({"type": "thinking", "thinking": "Hm."}, **options)
    session.now = agent.now = agent.now + timedelta(minutes=2)
    agent.reply("Summary", **options)
    session.compact()
    found = conversation(session.lines, agent.lines)
    assert [(c.cost, c.estimate) for c in found.compactions] == [(90_000 * 3000 + 6 * 15_000, None)]
    assert (found.totals.calls, found.totals.lower_bound_calls) == (2, 1)
