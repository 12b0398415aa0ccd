"""Runs the code in the guide with the real SDK, first as it stands and then with each main mistake."""

import json
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

import anthropic
import pytest
from click.testing import CliRunner

from compactview.cli.main import main
from tests.fake_api import Reply

PAGE = Path(__file__).parent.parent / "docs/compaction-loops.md"
CODE = "\n".join(re.findall(r"^```python\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL))
LONG = "Read these notes. " * 25_000
PROMPTS = ["Plan the release.", LONG, "What comes first?", "And then?", "And last?"]
SWAP = "history = summarize(client, history)"
BLOCK = 'return [{"role": "assistant", "content": reply.content}]'


def load(code=CODE):
    exec(compile(code, str(PAGE), "exec"), names := {})
    return names


@pytest.fixture
def run(fake_api, tmp_path, monkeypatch):
    """Runs a loop and gives what `check` says of its conversation."""
    monkeypatch.setenv("ANTHROPIC_BASE_URL", fake_api.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")

    def run(loop, prompts=PROMPTS, mistake=None):
        assert not mistake or CODE.count(mistake[0]) == 1
        guide, log = load(CODE.replace(*mistake) if mistake else CODE), tmp_path / "agent.jsonl"
        with suppress(*[anthropic.BadRequestError] if mistake else []):
            guide["run"](guide[loop], prompts, log)
        report = json.loads(CliRunner().invoke(main, ["check", "--json", str(log)], catch_exceptions=False).stdout)
        assert (report["problems"], report["totals"]["calls"]) == ([], len(fake_api.requests))
        conversations = report["conversations"]
        assert mistake or len(conversations) == 1
        kinds = [compaction["kind"] for c in conversations for compaction in c["compactions"]]
        return kinds, [finding["code"] for c in conversations for finding in c["findings"]]

    return run


@pytest.mark.parametrize(("loop", "kind"), [("on_demand", "on-demand"), ("threshold", "threshold")])
def test_a_loop_compacts_twice_without_a_finding(run, fake_api, loop, kind):
    fake_api.script(Reply(tool="today"), Reply(), Reply(tool="today"))
    assert run(loop, [*PROMPTS, "One more thing.", LONG + "Again.", "Go on.", "Thanks."]) == ([kind, kind], [])


def test_keep_tail_keeps_a_turn_with_its_tool_call(run, fake_api):
    fake_api.script(Reply(), Reply(tool="today"))
    assert run("keep_tail", [LONG, *PROMPTS[2:]]) == (["keep-tail"], [])
    assert len(fake_api.requests[4].body["messages"]) == 1 + 4 + 1


def slow_summary(fake_api):
    """Prompts of which one is answered while the summary is being written."""
    yield from PROMPTS[:2]
    fake_api.script(Reply(hold=(hold := threading.Event())))
    while fake_api.model.replies:
        time.sleep(0.01)
    yield PROMPTS[2]
    hold.set()
    for number in range(20):
        time.sleep(0.1)
        yield f"And step {number}?"
        if fake_api.requests[-1].body["messages"][0]["role"] == "assistant":
            return


def test_background_swaps_after_the_conversation_went_on(run, fake_api):
    assert run("background", slow_summary(fake_api)) == (["background"], [])


def test_background_that_replaces_everything_loses_a_turn(run, fake_api):
    mistake = "history[:cut] = pending.result()", "history[:] = pending.result()"
    assert run("background", slow_summary(fake_api), mistake)[1] == ["messages-vanished"]


@pytest.mark.parametrize("reason", ["max_tokens", "model_context_window_exceeded", "tool_use", "refusal", "end_turn"])
def test_a_loop_keeps_its_history_when_no_summary_comes(run, fake_api, reason):
    fake_api.script(Reply(), Reply(), Reply(no_summary=reason))
    assert run("on_demand") == (["on-demand", "on-demand"], ["no-summary"])
    assert len(fake_api.requests[3].body["messages"]) == 5


def test_the_example_test_passes(run, compactview_recording):
    load()["test_the_agent_swaps_correctly"](compactview_recording)
    compactview_recording.check()


@pytest.mark.parametrize(
    ("code", "right", "wrong"),
    [
        ("history-after-block", SWAP, f"{SWAP} + history; globals()['LIMIT'] *= 9"),
        ("block-dropped", SWAP, "history = summarize(client, history[:2])[1:] + history[2:]; globals()['LIMIT'] *= 9"),
        ("summary-unused", SWAP, "summarize(client, history); globals()['LIMIT'] *= 9"),
        ("block-misplaced", SWAP, "history += summarize(client, history)"),
        ("multiple-blocks", SWAP, f"{SWAP}; history += summarize(client, history)"),
        ("block-altered", BLOCK, f"reply.content[0].content += ' Be brief.'; {BLOCK}"),
        ("nothing-to-summarize", SWAP, "history = summarize(client, [])"),
        ("open-tool-call", SWAP, "history = summarize(client, history[:2])"),
        ("tool-pair-split", SWAP, "history = summarize(client, history[:3]) + history[2:]"),
        ("beta-missing", 'ON_DEMAND = ["compact-2026-09-04"]', 'ON_DEMAND = ["other-2026-01-01"]'),
        ("conflicting-parameters", 'compaction={"type"', 'stop_sequences=["END"], compaction={"type"'),
    ],
    ids=lambda value: value if re.fullmatch(r"[a-z-]+", value) else "",
)
def test_check_names_the_mistake(run, fake_api, code, right, wrong):
    fake_api.script(Reply(tool="today") if "tool" in code else Reply())
    assert run("on_demand", mistake=(right, wrong))[1] == [code]


def test_check_names_a_threshold_block_that_is_thrown_away(run):
    right = 'history.append({"role": "assistant", "content": reply.content})'
    wrong = right.replace("reply.content", "[block for block in reply.content if block.type != 'compaction']")
    assert set(run("threshold", PROMPTS[:3], (right, wrong))[1]) == {"summary-unused"}


def test_check_names_a_rejected_compaction(run, fake_api):
    fake_api.script(Reply(), Reply(), Reply(error_code="compaction_too_many_tool_references"))
    assert run("on_demand", mistake=(SWAP, SWAP))[1] == ["compaction-rejected"]
