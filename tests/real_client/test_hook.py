"""The installed hook under the real Claude Code, whose summaries never mention the user's rule."""

import json

import pytest

from compactview.history.messages import Message
from compactview.repair.hook.text import OPENING_TAG
from compactview.store.models import Statement
from tests.cli.running import Command
from tests.fake_api.model import Reply
from tests.real_client.driver import RealClient

pytestmark = pytest.mark.slow
RULE = "Never switch off the proving cabinet overnight."
SHELVES = " ".join(f"Shelf {letter} holds the loaves for day {letter}, still warm." for letter in "ABCDEFGHIJ")
SUMMARY = f"<analysis>I went through it.</analysis>\n<summary>\nThe user is planning loaves. {SHELVES}\n</summary>"
# Usage that fills the context, so that the client compacts before its next call.
TOKENS = {"input_tokens": 990_000, "output_tokens": 10}
FULL = {"usage": TOKENS | {"iterations": [TOKENS | {"type": "message"}]}}


@pytest.fixture
def client(tmp_path, fake_api):
    client, command = RealClient(tmp_path, fake_api), Command(tmp_path)
    command.environment = client.environment | {"CLAUDE_CONFIG_DIR": str(client.home / ".claude")}
    command("hook", "install")
    return client


def contexts(api):
    return [json.dumps(request.body["messages"]) for request in api.requests if "count_tokens" not in request.target]


def glance(**options):
    return Reply(tool="Bash", tool_input={"command": "echo warm"}, **options)


def test_a_rule_survives_two_summaries_that_dropped_it(client, fake_api, command):
    client.say(f"Plan the morning's baking. {RULE}")
    client.say("Which oven is hottest?")
    client.compact(f"The user is planning loaves. {SHELVES}")
    client.say("Now the pastries.")
    client.compact(f"The user is planning pastries. {SHELVES}")
    client.say("Carry on.")
    last = contexts(fake_api)[-1]
    assert (last.count(RULE), last.count(OPENING_TAG)) == (1, 1)

    traffic = ({"request": request.body} for request in fake_api.requests if OPENING_TAG in str(request.body))
    assert not any(RULE in Message(each).words for call in traffic for each in call["request"]["messages"])
    (conversation,) = command.json("check", "--statements", str(client.transcript))["conversations"]
    said = ["Plan the morning's baking.", RULE, "Which oven is hottest?", "Now the pastries."]
    statements = conversation["compactions"][-1]["statements"]
    assert [(each["text"], each["fate"]) for each in statements] == [(text, "kept") for text in said]
    assert [finding for finding in conversation["findings"] if finding["severity"] != "info"] == []
    command("import", str(client.transcript))
    assert [each.is_restored for each in Statement.objects.filter(text=RULE)] == [True, True]


def test_a_rule_survives_an_automatic_compaction_in_mid_turn(client, fake_api):
    fake_api.script(glance(), glance(), glance(extra=FULL), SUMMARY, "All is warm.")
    client.say(f"Check the ovens. {RULE}", "--allowedTools", "Bash")
    assert '"trigger":"auto"' in client.transcript.read_text()
    last = contexts(fake_api)[-1]
    assert "Shelf A" in last
    assert RULE in last.partition(OPENING_TAG)[2]


def test_a_subagent_that_compacts_does_not_get_the_users_words(client, fake_api):
    task = {"description": "Count", "prompt": "Count the trays.", "run_in_background": False}
    client.say(f"Plan the morning's baking. {RULE}")
    fake_api.script(Reply(tool="Agent", tool_input=task), glance(), glance(), glance(extra=FULL), SUMMARY, "Nine.")
    client.say("Have the trays counted.", "--allowedTools", "Bash,Agent")
    (compacted,) = [context for context in contexts(fake_api) if "Shelf A" in context]
    assert RULE not in compacted
