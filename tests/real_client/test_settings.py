"""The settings that "What to change" recommends do, in the real Claude Code, what it says they do."""

import json
import re

import pytest

from compactview.reports.costs.clients import CLAUDE_CODE
from tests.builders import usage
from tests.fake_api import FakeApi, Reply
from tests.real_client.driver import RealClient

pytestmark = pytest.mark.slow


def following(advice, folder, api):
    client = RealClient(folder, api)
    (setting,) = re.findall(r'`("\w+": [^`]+)`', advice)
    (client.home / ".claude" / "settings.json").write_text(f"{{{setting}}}")
    return client


@pytest.mark.parametrize(("context", "compacts"), [(77_000, False), (81_000, True)])
def test_it_compacts_at_the_recommended_size(tmp_path, context, compacts):
    with FakeApi() as api:
        client = following(CLAUDE_CODE.set_trigger(80_000), tmp_path, api)
        client.say("Plan the morning's baking.")
        used = usage(context, 5)
        api.script(Reply("The oven is hot.", extra={"usage": used | {"iterations": [used | {"type": "message"}]}}))
        client.say("Is the oven ready?")
        client.say("Now the pastries.")
    assert ("compact_boundary" in client.transcript.read_text()) == compacts


def test_it_cuts_a_commands_output_at_the_recommended_length(tmp_path):
    with FakeApi() as api:
        client = following(CLAUDE_CODE.trim_output["tool:Bash"], tmp_path, api)
        api.script(Reply(tool="Bash", tool_input={"command": "seq 10000 13999"}))
        client.say("Count the loaves.", "--allowedTools", "Bash")
    sent = json.dumps([request.body for request in api.requests if request.raw][-1]["messages"])
    # In full, these numbers would be 24,000 characters, which is below the default limit.
    assert 0 < len(re.findall(r"1[0-3]\d{3}\\n", sent)) < 10_000 / 6


def test_it_asks_for_the_hourly_cache(tmp_path):
    with FakeApi() as api:
        following(CLAUDE_CODE.use_hourly_cache, tmp_path, api).say("Plan the morning's baking.")
    assert any('"ttl": "1h"' in json.dumps(request.body) for request in api.requests if request.raw)
