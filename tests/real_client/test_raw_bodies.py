"""A session of the real Claude Code that saves its raw API bodies, while a server watches them and its transcript."""

import json
import shutil
from types import SimpleNamespace

import pytest

from tests.cli.running import Command
from tests.fake_api import FakeApi, Reply
from tests.faults.processes import count, running, wait_for_analysis
from tests.real_client.driver import RealClient
from tests.real_client.test_recording import ADDRESS, summary_of
from tests.waiting import until

pytestmark = pytest.mark.slow
# Three replies, a summary, and a request that was overloaded and sent again.
CALLS = 5


class SavingClient(RealClient):
    """The client may end before it has written its last response, so a hook holds it until the files are there."""

    prompts = 0

    @property
    def environment(self):
        return super().environment | {
            "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
            "OTEL_LOG_RAW_API_BODIES": f"file:{self.home / 'bodies'}",
            "CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS": "60000",
        }

    def say(self, prompt, *options):
        self.prompts += 1
        responses = f"[ $(find . -name '*.response.json' -size +0 | wc -l) -ge {self.prompts} ]"
        indexed = f"[ $(wc -l < index.jsonl) -ge {self.prompts} ]"
        wait = f"cd ~/bodies; until {responses} && {indexed}; do sleep 0.02; done"
        settings = {"hooks": {"SessionEnd": [{"hooks": [{"type": "command", "command": wait}]}]}}
        return super().say(prompt, "--settings", json.dumps(settings), *options)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    command = Command(folder := tmp_path_factory.mktemp("session"))
    with FakeApi() as api:
        client = SavingClient(folder, api)
        (bodies := client.home / "bodies").mkdir()
        with running(command, "serve", "--port", "0", "--watch", client.projects, "--watch", bodies) as server:
            server.wait_for(ADDRESS)
            client.say("Plan the morning's baking.")
            api.script(Reply(status=529))
            client.say("Which oven is hottest?")
            client.compact(summary_of("loaves"))
            client.say("Carry on.")
            until(lambda: count(command, "store_record WHERE format = 'exchange'") >= CALLS)
            until(lambda: count(command, "store_call WHERE is_recorded AND file LIKE '%/projects/%'") == 3)
            wait_for_analysis(command)
    unindexed = shutil.copytree(bodies, folder / "unindexed", ignore=shutil.ignore_patterns("index.jsonl"))
    files = {"bodies": bodies, "unindexed": unindexed, "transcript": client.projects}
    return SimpleNamespace(client=client, watched=command, files=files)


def assert_whole(report, client):
    (conversation,) = report["conversations"]
    (compaction,) = conversation["compactions"]
    assert (compaction["outcome"], compaction["cost_usd"] > 0, report["problems"]) == ("ok", True, [])
    assert [finding for finding in conversation["findings"] if finding["severity"] == "error"] == []
    assert (report["totals"]["calls"], report["totals"]["cost_usd"]) == (CALLS, pytest.approx(client.stated_cost))


@pytest.mark.parametrize(
    "names", ["bodies", "unindexed", "bodies transcript", "transcript bodies", "transcript unindexed"]
)
def test_the_bodies_give_the_clients_own_total(session, command, names):
    paths = [str(session.files[name]) for name in names.split()]
    assert_whole(command.json("check", *paths), session.client)
    for path in paths:
        command("import", path)
    assert_whole(command.json("report"), session.client)


def test_so_does_watching_them_arrive(session):
    assert_whole(session.watched.json("report"), session.client)
