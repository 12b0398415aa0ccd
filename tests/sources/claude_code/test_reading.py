import pytest

from compactview.sources.claude_code.names import project_name
from tests.transcripts import Session, calls, conversation


@pytest.mark.parametrize(
    ("folder", "file"),
    [("/home/dev/shop", "a.jsonl"), ("C:\\dev\\shop\\", "a.jsonl"), ("/dev/shop/src", "-dev-shop/s/agent-1.jsonl")],
)
def test_the_project_is_the_folder_in_which_the_session_started(folder, file):
    assert project_name(folder, file) == "shop"


def test_a_session_that_changes_folder_keeps_its_project():
    session = Session().talk(1)
    session.fields["cwd"] = "/elsewhere"
    assert {call.project for call in calls(session.talk(1).lines)} == {"shop"}


def test_the_title_is_a_persons_first_words():
    session = Session()
    session.say("Skill text", isMeta=True)
    session.command("opus", name="model")
    session.attach("queued_command", prompt="A task ended", origin={"kind": "task-notification"})
    session.turn("<system-reminder>Hello</system-reminder>Fix the cart")
    assert conversation(session.lines).title == "Fix the cart"
