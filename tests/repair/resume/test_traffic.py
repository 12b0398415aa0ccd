"""The real SDK talks to the fake API, which then has to accept the request that resumes what was recorded."""

import json

import pytest
from anthropic import BadRequestError, beta_tool

from compactview.capture import Recorder
from compactview.repair.resume import Resumption
from tests.builders import THRESHOLD as EDITS
from tests.builders import assistant, image, reviews, system, user
from tests.fake_api import MODEL, ON_DEMAND, THRESHOLD, Reply
from tests.repair.resume.helpers import assert_valid

ASKED = {"model": MODEL, "max_tokens": 1000, "betas": [ON_DEMAND]}


def say(client, messages, **parameters):
    return client.beta.messages.create(messages=messages, **ASKED | parameters).to_dict()["content"]


def summarised(client):
    history = [user("Why is checkout slow?", image()), system("Staging only.")]
    history.append(assistant(*say(client, history)))
    return history, say(client, history, compaction={"type": "summarize"})[0]


def swap(api, client):
    say(client, [assistant(summarised(client)[1]), user("Next.")])


def end_at_the_summary(api, client):
    summarised(client)


def alter_the_block(api, client):
    block = summarised(client)[1]
    with pytest.raises(BadRequestError):
        say(client, [assistant(block | {"content": "Shorter."}), user("Next.")])


def misplace_the_block(api, client):
    history, block = summarised(client)
    with pytest.raises(BadRequestError):
        say(client, [*history, assistant(block), user("Next.")])


def end_on_a_tool_call(api, client):
    block = summarised(client)[1]
    api.script(Reply(tool="deploy"))
    say(client, [assistant(block), user("Deploy.")])


def pass_the_threshold(api, client):
    say(client, [user("word " * 50_000)], context_management=EDITS, betas=[THRESHOLD])


def run_tools_on_a_thread(api, client):
    @beta_tool
    def look() -> str:
        """Looks."""
        return "Seen."

    api.script(Reply(tool="look"), Reply(), Reply(tool="look"), Reply(tool="look"))
    runner = client.beta.messages.tool_runner(messages=[user("Look.")], tools=[look], **ASKED)
    for number, _ in enumerate(runner):
        if not number:
            runner.compact_before_next_turn()


@pytest.mark.parametrize(
    "traffic",
    [
        swap,
        end_at_the_summary,
        alter_the_block,
        misplace_the_block,
        end_on_a_tool_call,
        pass_the_threshold,
        run_tools_on_a_thread,
    ],
)
def test_the_api_accepts_the_request(fake_api, tmp_path, traffic):
    path = tmp_path / "calls.jsonl"
    with Recorder(path) as recorder:
        traffic(fake_api, fake_api.client(middleware=[recorder]))
    (review,) = reviews(map(json.loads, path.read_text().splitlines()))
    resumption = Resumption(review)
    request = resumption.request("Go on.", [lost.id for lost in resumption.lost])
    assert_valid(request)
    assert request.body["messages"][0]["content"][0]["type"] == "compaction"
    assert fake_api.client().beta.messages.create(**request.body, betas=request.betas).stop_reason == "end_turn"
