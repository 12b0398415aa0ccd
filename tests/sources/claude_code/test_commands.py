import pytest

from tests.builders import codes
from tests.transcripts import Session, conversation

ERROR = "<local-command-stderr>Error: Error during compaction: Conversation too long</local-command-stderr>"
OUTCOME = {"local_command_run": {"command": "compact"}, "local_command_outcome": {"kind": "failed"}}
FAILURES = {
    "user": lambda session: session.say(ERROR),
    "system": lambda session: session.add("system", subtype="local_command", content=ERROR),
    "status": lambda session: session.add("system", subtype="status", compact_result="failed", compact_error="Long"),
    "synthetic": lambda session: session.reply("Too long", model="<synthetic>", **OUTCOME),
}


@pytest.mark.parametrize("form", FAILURES)
def test_each_form_of_failure_is_a_finding(form):
    session = Session().talk(1)
    session.command("Keep the plan")
    FAILURES[form](session)
    assert codes(session.lines) == ["no-summary"]
    assert conversation(session.lines).compactions[0].instructions == "Keep the plan"


def test_a_stream_reports_one_failure_twice():
    session = Session().talk(1)
    FAILURES["status"](session)
    FAILURES["synthetic"](session)
    assert codes(session.stream) == ["no-summary"]


@pytest.mark.parametrize(("in_file", "in_stream", "count"), [(1, 1, 1), (2, 1, 2), (0, 1, 1)])
def test_a_failure_in_a_stream_and_in_its_session_file_counts_once(in_file, in_stream, count):
    session = Session().talk(1)
    for _ in range(in_stream):
        FAILURES["status"](session)
    stream, session.lines, session.tip = session.stream, session.lines[:2], session.lines[1]["uuid"]
    for _ in range(in_file):
        session.command()
        FAILURES["system"](session)
    assert [found.outcome for found in conversation(stream, session.lines).compactions] == ["no-summary"] * count


def test_a_quoted_error_and_another_commands_error_are_no_failures():
    session = Session()
    session.turn(f"What is {ERROR}?")
    session.command(name="model")
    session.say("<local-command-stderr>No such model</local-command-stderr>")
    assert codes(session.lines) == []


def test_a_cancelled_command_is_no_failure_and_instructs_no_later_compaction():
    session = Session().talk(1)
    session.command("Keep the plan")
    session.say("<local-command-stderr>Error: Compaction canceled.</local-command-stderr>")
    session.compact()
    assert [(found.outcome, found.instructions) for found in conversation(session.lines).compactions] == [("ok", "")]
