import pytest

from tests.builders import usage
from tests.transcripts import Session, calls, conversation, outline


def last_call(session, *others):
    session.turn("Next")
    name = session.lines[-1]["message"]["id"]
    return next(call for call in calls(*others, session.lines) if call.name == name)


def parallel_tools(session):
    first = session.call_tool("a", id="msg_parallel")
    second = session.call_tool("b", id="msg_parallel")
    session.result("a", parentUuid=first["uuid"])
    return first, session.result("b", parentUuid=second["uuid"])


def test_parallel_tool_calls_are_one_reply_with_all_results():
    session = Session()
    session.say("Go")
    parallel_tools(session)
    call = last_call(session)
    assert (outline(call), call.complete) == (["Go", "a b", "a done", "b done", "Next"], True)


@pytest.mark.parametrize("parent", ["summary", "tail"])
@pytest.mark.parametrize("logical_parent", ["tail", "above the tail", "missing"])
def test_a_kept_tail_follows_the_summary(parent, logical_parent):
    session = Session().talk(2)
    tail = session.lines[-2:]
    session.tip = {"tail": session.tip, "above the tail": tail[0]["parentUuid"], "missing": "gone"}[logical_parent]
    session.compact(keep=[*tail, {"uuid": "never written"}])
    if parent == "tail":
        session.tip = tail[-1]["uuid"]
    call = last_call(session)
    assert (outline(call), call.complete) == (["Summary", "Q2", "Re Q2", "Next"], True)
    (compaction,) = conversation(session.lines).compactions
    assert (compaction.messages_replaced, compaction.messages_kept) == (2, 2)


def test_a_kept_segment_has_the_results_that_branch_off_it():
    session = Session().talk(1)
    head, tail = parallel_tools(session)
    session.compact(preservedSegment={"headUuid": head["uuid"], "tailUuid": tail["uuid"]})
    assert outline(last_call(session)) == ["Summary", "a b", "a done", "b done", "Next"]


def test_a_kept_tail_may_say_the_same_twice():
    session = Session().talk(1)
    session.turn("More")
    session.turn("More")
    session.compact(keep=session.lines[2:])
    assert outline(last_call(session)) == ["Summary", *["More", "Re More"] * 2, "Next"]


def test_a_tail_that_cannot_be_found_is_unknown():
    session = Session().talk(2)
    session.compact(keep=[{"uuid": "gone"}])
    assert not last_call(session).complete
    assert conversation(session.lines).compactions[0].messages_kept is None


def test_a_dangling_parent_carries_on_in_file_order_until_the_next_summary():
    session = Session().talk(1)
    session.tip = "gone"
    call = last_call(session)
    assert (outline(call), call.complete) == (["Q1", "Re Q1", "Next"], False)
    session.compact()
    assert last_call(session).complete


def test_a_rewound_branch_is_billed_but_not_in_context():
    session = Session().talk(2)
    session.tip = session.lines[1]["uuid"]
    assert outline(last_call(session)) == ["Q1", "Re Q1", "Next"]
    assert conversation(session.lines).totals.calls == 3


def test_a_rewind_to_the_kept_tail_leaves_its_branch():
    session = Session().talk(2)
    tail = session.lines[-1]
    session.compact(keep=[tail])
    session.tip = tail["uuid"]
    session.turn("Mistake")
    session.tip = tail["uuid"]
    assert outline(last_call(session)) == ["Summary", "Re Q2", "Next"]


def test_a_file_that_starts_in_the_middle_is_incomplete():
    assert [call.complete for call in calls(Session().talk(3).lines[2:])] == [False, False]


def test_a_file_that_starts_at_a_boundary_has_no_before_but_an_estimate():
    session = Session()
    session.tip = "gone"
    session.compact()
    assert last_call(session).complete
    (compaction,) = conversation(session.lines).compactions
    assert (compaction.messages_replaced, compaction.tokens_before) == (None, 100_000)
    assert compaction.estimate is not None


def test_a_boundary_without_its_summary_still_cuts():
    session = Session().talk(2)
    session.boundary()
    assert [found.outcome for found in conversation(session.lines).compactions] == ["unknown"]
    call = last_call(session)
    assert (outline(call), call.complete) == (["Next"], False)


def test_a_summary_without_a_boundary_is_a_compaction():
    session = Session().talk(2)
    session.say("Summary", isCompactSummary=True, parentUuid=None)
    assert outline(last_call(session)) == ["Summary", "Next"]
    assert conversation(session.lines).compactions[0].messages_replaced == 4


def test_repeated_lines_change_nothing():
    session = Session().talk(2)
    session.compact()
    session.turn("Q3")
    session.lines += [line | {"slug": "other"} for line in session.lines[:5]]
    session.tip = "gone"
    assert outline(last_call(session)) == ["Summary", "Q3", "Re Q3", "Next"]


@pytest.mark.parametrize("copied", [5, 6, 7, 9])
def test_a_fork_counts_what_it_shares_once(copied):
    session = Session().talk(2)
    session.compact(trigger="manual")
    session.command("Keep the plan")
    session.turn("Q3")
    fork = [line | {"sessionId": "a fork"} for line in session.lines[:copied]]
    found = conversation(session.lines, fork)
    assert (found.totals.calls, [c.instructions for c in found.compactions]) == (3, ["Keep the plan"])


def test_a_fork_with_new_uuids_counts_what_it_shares_once():
    session = Session().talk(1)
    session.compact()
    session.turn("Q2")
    fork = session.fork()
    for line in fork.lines:
        line |= {name: f"new {line[name]}" for name in ("uuid", "parentUuid", "logicalParentUuid") if line.get(name)}
    fork.tip = fork.lines[-1]["uuid"]
    assert outline(last_call(fork, session.lines)) == ["Summary", "Q2", "Re Q2", "Next"]
    assert len(conversation(session.lines, fork.lines).compactions) == 1


def test_two_files_of_one_session_are_merged():
    lines = Session().talk(3).lines
    call = calls(lines[4:], lines[:4])[-1]
    assert (len(outline(call)), call.complete) == (5, True)


def test_a_subagent_has_its_own_context_and_compactions():
    session = Session().talk(1)
    agent = session.subagent("a1")
    agent.add("progress")
    assert last_call(agent, session.lines).complete
    agent.compact()
    assert outline(last_call(agent, session.lines)) == ["Summary", "Next"]
    assert outline(last_call(session, agent.lines)) == ["Q1", "Re Q1", "Next"]
    assert [found.step.call.agent for found in conversation(agent.lines, session.lines).compactions] == ["a1"]


def test_a_subagent_that_copies_the_history_does_not_take_it_over():
    session = Session().talk(2)
    agent = session.subagent("a1")
    agent.lines, agent.tip = [line | agent.fields for line in session.lines], session.tip
    agent.turn("Aside")
    assert [call.agent for call in calls(agent.lines, session.lines)] == ["", "", "a1"]


def test_an_inline_sidechain_stays_out_of_the_main_context():
    session = Session().talk(1)
    tip = session.tip
    session.say("Task", isSidechain=True, parentUuid=None)
    session.reply(isSidechain=True)
    session.tip = tip
    assert outline(last_call(session)) == ["Q1", "Re Q1", "Next"]
    assert [bool(call.agent) for call in calls(session.lines)] == [False, True, False]


def test_a_streams_subagent_stays_out_of_the_main_context():
    session = Session().talk(1)
    session.reply("Aside", parent_tool_use_id="task")
    session.turn("Next")
    _, aside, last = calls(session.stream)
    assert (aside.agent, outline(last), last.complete) == ("task", ["Re Q1"], False)


@pytest.mark.parametrize("stop_reason", [None, "end_turn"])
def test_output_is_the_largest_count_and_a_lower_bound_without_a_stop_reason(stop_reason):
    session = Session()
    session.reply("One", id="msg", used=usage(output=1), stop_reason=None)
    session.reply("Two", id="msg", used=usage(output=9), stop_reason=stop_reason)
    session.reply("No response requested.", model="<synthetic>")
    totals = conversation(session.lines).totals
    assert (totals.calls, totals.input, totals.output, totals.lower_bound_calls) == (1, 1000, 9, stop_reason is None)
