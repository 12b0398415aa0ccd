"""A session of the real Claude Code, recorded by the proxy and by the client itself while a server watches both."""

from types import SimpleNamespace

import pytest

from tests.cli.running import Command
from tests.fake_api import FakeApi
from tests.faults.processes import count, running, wait_for_analysis
from tests.real_client.driver import RealClient
from tests.waiting import until

pytestmark = pytest.mark.slow
ADDRESS = r"http://127\.0\.0\.1:\d+"
CALLS = 6


def summary_of(subject):
    shelves = " ".join(f"Shelf {letter} holds the {subject} for day {letter}, still warm." for letter in "ABCDEFGHIJ")
    return f"The user is planning the {subject}. {shelves}"


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    command = Command(folder := tmp_path_factory.mktemp("session"))
    (logs := folder / "logs").mkdir()
    traffic = logs / "proxy.jsonl"
    with FakeApi() as api:
        client = RealClient(folder, api)
        with (
            running(command, "proxy", "--to", traffic, "--upstream", api.url, "--port", "0") as proxy,
            running(command, "serve", "--port", "0", "--watch", client.projects, "--watch", logs) as server,
        ):
            client.url = proxy.wait_for(ADDRESS)[0]
            server.wait_for(ADDRESS)
            client.say("Plan the morning's baking.")
            client.say("Which oven is hottest?")
            client.compact(summary_of("loaves"))
            client.say("Now the pastries.")
            client.compact(summary_of("pastries"))
            client.say("Carry on.")
            until(lambda: count(command, "store_record WHERE format = 'exchange'") == CALLS)
            until(lambda: count(command, "store_call WHERE is_recorded AND file NOT LIKE '%proxy.jsonl'") == 4)
            wait_for_analysis(command)
    return SimpleNamespace(client=client, watched=command, files={"traffic": traffic, "transcript": client.projects})


def assert_whole(report, client):
    (conversation,) = report["conversations"]
    totals = report["totals"]
    assert [compaction["outcome"] for compaction in conversation["compactions"]] == ["ok", "ok"]
    assert [finding for finding in conversation["findings"] if finding["severity"] == "error"] == []
    assert (totals["calls"], totals["unrecorded_summaries"], totals["lower_bound_calls"]) == (CALLS, 0, 0)
    assert totals["cost_usd"] == pytest.approx(client.stated_cost)


@pytest.mark.parametrize("names", ["traffic", "transcript", "traffic transcript", "transcript traffic"])
def test_every_recording_gives_the_clients_own_total(session, command, names):
    paths = [str(session.files[name]) for name in names.split()]
    assert_whole(command.json("check", *paths), session.client)
    for path in paths:
        command("import", path)
    assert_whole(command.json("report"), session.client)


def test_so_does_watching_both_while_they_grow(session):
    assert_whole(session.watched.json("report"), session.client)
