from compactview.analysis.actions.aftermath import first_actions
from tests.builders import reviews
from tests.transcripts import Session


def test_the_first_actions_end_where_a_person_steps_in():
    session = Session().talk(1)
    session.compact()
    results = {
        "a": "Output",
        "b": "No such file",
        "c": "The user doesn't want to proceed with this tool use.",
        "d": "x",
    }
    for tool, content in results.items():
        session.call_tool(tool)
        session.say([{"type": "tool_result", "tool_use_id": tool, "content": content, "is_error": tool in "bc"}])
    session.reply()
    (compaction,) = reviews(session.lines)[0].conversation.compactions
    outcomes = [(action.call["id"], action.outcome) for action in first_actions(compaction)]
    assert outcomes == [("a", "ran"), ("b", "failed"), ("c", "rejected")]


def test_a_rejection_counts_even_if_the_session_ends_on_it():
    session = Session().talk(1)
    session.compact()
    session.call_tool("a")
    session.say([{"type": "tool_result", "tool_use_id": "a", "content": "User rejected tool use", "is_error": True}])
    (compaction,) = reviews(session.lines)[0].conversation.compactions
    assert [action.outcome for action in first_actions(compaction)] == ["rejected"]
