"""A tool result with the status "running" keeps its call open, and further results follow in later turns."""

from compactview.history.messages import Message
from compactview.repair.resume.turns import paired
from compactview.repair.trials.requests import cut_points
from tests.builders import assistant, user


def use(id):
    return {"type": "tool_use", "id": id, "name": id, "input": {}}


def result(id, **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": "Output", **fields}


HISTORY = [
    user("Build it."),
    assistant(use("build")),
    user(result("build", status="running")),
    assistant("It is building."),
    user("Tell me when it is done."),
    assistant(use("wait")),
    user(result("wait"), result("build", status="completed")),
    assistant("It is built."),
]


def test_the_later_result_stays_a_result():
    assert paired(HISTORY) == (HISTORY, 0)


def test_a_call_that_is_still_running_gets_no_error_result():
    assert paired(HISTORY[:5]) == (HISTORY[:5], 0)


def test_the_later_result_is_kept_when_another_is_missing():
    messages, missing = paired([*HISTORY[:6], user("Well?", result("build"))])
    assert missing == 1
    assert [block["tool_use_id"] for block in messages[6]["content"]] == ["wait", "build"]


def test_a_result_after_the_call_has_ended_becomes_text():
    messages, _ = paired([*HISTORY, user(result("build"))])
    assert {block["type"] for block in messages[-1]["content"]} == {"text"}


def test_the_history_is_not_cut_while_a_call_is_running():
    assert cut_points([Message(body) for body in HISTORY]) == [1, 7, 8]
