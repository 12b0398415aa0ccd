"""The recall tools against a real server, which analyses in the background."""

import asyncio
import json
import re
import socket

import httpx2
import pytest
from anthropic import beta_tool
from anthropic.lib.tools import ToolError

from compactview.capture import Recorder, async_recall_tools, recall_tools
from compactview.capture.recall import client as archive_client
from tests.builders import Client, log, user
from tests.cli.running import Command
from tests.fake_api import MODEL, ON_DEMAND, Reply

# The server is a real process.
pytestmark = pytest.mark.slow
LONG = "".join(f"line {number}:  \tü\n" for number in range(700))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    command = Command(tmp_path_factory.mktemp("recall"))
    mine = Client(conversation="mine").talk(1)
    mine.use_tool(LONG)
    mine.turn("Half a pair: \ud83d")
    for number in range(9):
        mine.turn(f"Item {number} of the inventory.")
    strangers = [Client(conversation="mine", project="other"), Client(conversation="mine too")]
    for stranger in strangers:
        stranger.talk(20).turn("The vault opens with SESAME-1.")
    records = [record for client in (mine, *strangers) for record in client.records]
    with command.start("serve", command.write("a.jsonl", log(records).decode()), "--port", "0") as process:
        try:
            yield next(found[0] for line in process.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
        finally:
            process.kill()


@pytest.fixture(autouse=True)
def _own_environment(fake_api, monkeypatch, tmp_path):
    monkeypatch.setenv("COMPACTVIEW_HOME", str(tmp_path))
    monkeypatch.delenv("COMPACTVIEW_TOKEN", raising=False)
    # A miss waits this long, and on a busy machine a hit may need far more than usual.
    monkeypatch.setattr(archive_client, "PATIENCE_SECONDS", 60)


@pytest.fixture
def tools(server):
    return recall_tools(server, conversation="mine", max_characters=2000)


def results(request):
    return [block for block in request.body["messages"][-1]["content"] if block["type"] == "tool_result"]


def test_an_agent_gets_back_the_identifier_that_its_summary_dropped(fake_api, server, monkeypatch):
    monkeypatch.setattr(archive_client, "DELIVERY_SECONDS", 60)

    @beta_tool
    def take_backup() -> str:
        """Takes a backup."""
        return "Snapshot snap-0f3a9c71e2 is complete."

    fake_api.script(
        Reply(tool="take_backup"),
        Reply(summary="A backup was taken."),
        Reply(tool="search_archive", tool_input={"query": "snapshot complete"}),
        Reply(tool="expand_message", tool_input={"number": 3}),
    )
    with Recorder(server, conversation="backup") as recorder:
        runner = fake_api.client(middleware=[recorder]).beta.messages.tool_runner(
            model=MODEL,
            max_tokens=1000,
            betas=[ON_DEMAND],
            messages=[user("Take a backup, then tell me its name.")],
            tools=[take_backup, *recall_tools(server, conversation="backup")],
        )
        for number, _ in enumerate(runner):
            if not number:
                runner.compact_before_next_turn()
    after_swap, searched, expanded = fake_api.requests[-3:]
    assert "A backup was taken." in json.dumps(after_swap.body)
    assert "snap-0f3a9c71e2" not in json.dumps(after_swap.body)
    assert "#3 (tool result): Snapshot snap-0f3a9c71e2" in json.dumps(results(searched))
    assert "Snapshot snap-0f3a9c71e2 is complete." in json.dumps(results(expanded))
    assert "#1 (user): Take a backup" in json.dumps(results(expanded))

    # Its own search and what that returned are in the archive by now, and are no hits.
    while httpx2.get(f"{server}/api/v1/report").json()["analysing"]:
        pass
    search, _ = recall_tools(server, conversation="backup")
    assert re.findall(r"^#\d+", search.call({"query": "snapshot complete"}), re.MULTILINE) == ["#3"]


def test_the_asynchronous_runner_gets_results_and_errors(fake_api, server):
    fake_api.script(
        Reply(tool="search_archive", tool_input={"query": "Item 7 inventory"}),
        Reply(tool="expand_message", tool_input={"number": 1, "offset": -1}),
    )

    async def run():
        tools = async_recall_tools(server, conversation="mine")
        async with fake_api.async_client() as client:
            runner = client.beta.messages.tool_runner(model=MODEL, max_tokens=9, messages=[user("Hi")], tools=tools)
            return await runner.until_done()

    assert asyncio.run(run()).stop_reason == "end_turn"
    first, found, failed = fake_api.requests
    assert first.body["tools"] == [tool.to_dict() for tool in recall_tools(server, conversation="mine")]
    assert "Item 7 of the inventory." in str(results(found))
    assert results(failed)[0]["is_error"]


def test_a_long_message_is_read_exactly_in_capped_pieces(tools):
    pieces, offset = [], 0
    while offset is not None:
        result = tools[1].call({"number": 5, "offset": offset})
        assert len(result) <= 2000
        piece, more = re.search(r"of \d+:\n\n(.*?)(?:\n\n\[Cut here.*?=(\d+)\..*)?\Z", result, re.DOTALL).groups()
        pieces.append(piece)
        offset = more and int(more)
    assert "".join(pieces) == LONG


def test_hits_are_paged(tools):
    pages = [tools[0].call({"query": "inventory", "page": page}) for page in (1, 2, 3)]
    assert re.findall(r"Item (\d)", "".join(pages)) == list("012345678")
    assert ["search again with page=" in page for page in pages] == [True, True, False]


def test_a_result_can_always_be_encoded(tools):
    assert b"Half a pair: \\ud83d" in tools[1].call({"number": 7}).encode()


def test_no_other_conversation_can_be_reached(tools):
    search, expand = tools
    assert "SESAME" not in search.call({"query": "vault"})
    with pytest.raises(ToolError, match="no such message"):
        expand.call({"number": 41})
    assert [list(tool.input_schema["properties"]) for tool in tools] == [["query", "page"], ["number", "offset"]]


def test_every_failure_is_a_tool_error(tools, server, fake_api, monkeypatch):
    monkeypatch.setattr(archive_client, "PATIENCE_SECONDS", 0)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for url, label, reason in (
            (f"http://127.0.0.1:{unheard.getsockname()[1]}", "mine", "cannot be reached"),
            (fake_api.url, "mine", "not that of a compactview server"),
            (server, "unknown", "Nothing of this conversation"),
        ):
            with pytest.raises(ToolError, match=reason):
                recall_tools(url, conversation=label)[0].call({"query": "vault"})
    with pytest.raises(ToolError, match="A phrase has 1 to"):
        tools[0].call({"query": " "})


def test_the_token_is_sent(fake_api, monkeypatch):
    monkeypatch.setenv("COMPACTVIEW_TOKEN", "dummy")
    with pytest.raises(ToolError):
        recall_tools(fake_api.url, conversation="mine")[0].call({"query": "vault"})
    assert fake_api.requests[0].headers["Authorization"] == "Bearer dummy"


@pytest.mark.parametrize("label", [None, " ", "two\nlines", "x" * 201])
def test_a_label_that_could_match_another_conversation_is_refused(fake_api, label):
    with pytest.raises(ValueError, match="conversation must be named"):
        recall_tools(fake_api.url, conversation=label)
