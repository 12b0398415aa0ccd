import pytest

from tests.builders import Client, log


@pytest.fixture
def conversation(command):
    client = Client()
    client.turn("Use \x1b]0;x\x07staging only.")
    client.swap(client.compact(summary="Work on staging \x1b[2Jgoes on."))
    command("import", "-", stdin=log(client.talk(1).records + Client().talk(1).records).decode())
    return next(found for found in command.json("report")["conversations"] if found["compactions"])


def test_it_gives_a_verdict_for_each_conversation_that_holds_the_phrase(command, conversation):
    (found,) = command.json("trace", "STAGING  only")["conversations"]
    compaction = conversation["compactions"][0]["id"]
    assert (found["id"], found["verdict"], found["compaction"]) == (conversation["id"], "dropped", compaction)

    printed = command("trace", "staging only", "--conversation", found["call"]).stdout
    assert f"compaction 1 ({compaction}): dropped" in printed
    assert "Work on staging goes on." in printed
    assert "\x1b" not in printed

    (first,) = command.json("trace", "staging only", "--call", conversation["id"])["conversations"]
    assert first["verdict"] == "in-context"


def test_a_phrase_that_was_never_said_is_no_failure(command):
    assert command.json("trace", "zebra") == {"conversations": []}
    assert "No recorded message holds these exact words" in command("trace", "zebra").stdout


@pytest.mark.parametrize(
    ("arguments", "says"),
    [([" "], "1 to 500"), (["a", "--conversation", "x"], "no conversation has"), (["a", "--call", "x"], "no call has")],
)
def test_a_wrong_call_is_refused(command, arguments, says):
    assert says in command("trace", *arguments, status=2).stderr
