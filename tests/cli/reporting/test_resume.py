import json
import re

import pytest

from tests.builders import image, log, user
from tests.cli.running import call
from tests.web.pages import compacted


@pytest.fixture
def conversation(command):
    command("import", command.write("a.jsonl", log(compacted().records).decode()))
    return command.json("report")["conversations"][0]["id"]


def test_it_writes_a_request_that_passes_check_and_lists_what_can_be_restored(command, conversation):
    plain = command("resume", conversation, "--message", "Next.")
    assert json.loads(plain.stdout)["messages"][-1] == user("Next.")
    assert plain.stderr.endswith("anthropic-beta: compact-2026-09-04\n")
    (lost,) = re.findall(r"left out (\w+) image", plain.stderr)
    restored = command("resume", conversation, "--restore", lost).stdout
    assert image() in json.loads(restored)["messages"][-1]["content"]
    assert "0 findings" in command("check", "-", stdin=restored).stdout
    assert "nothing lost has the id 'x'" in command("resume", conversation, "--restore", "x", status=2).stderr


def test_it_says_why_it_cannot(command):
    assert "no conversation has the id" in command("resume", "nothing", status=2).stderr
    command("import", command.write("a.jsonl", json.dumps(json.loads(call())["response"])))
    refused = command("resume", command.json("report")["conversations"][0]["id"], status=2)
    assert (refused.stdout, "request was not recorded" in refused.stderr) == ("", True)
