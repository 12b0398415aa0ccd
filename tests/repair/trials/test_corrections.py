import pytest

from compactview.repair.trials.corrections import correct
from tests.builders import Client, assistant, codes, user
from tests.repair.trials.helpers import assert_valid, trial_builder

SUMMARIZE = {"type": "summarize"}
SUGGESTED = "Summarise, and call no tool."


def corrected(agent):
    correction = correct(trial_builder(agent.records), SUGGESTED, codes(agent.records))
    assert_valid(correction.request)
    return correction.request.body, " ".join(correction.changes)


@pytest.fixture
def agent():
    return Client().talk(5)


def test_a_cut_off_summary_gets_more_tokens_and_nothing_else_changes(agent):
    agent.turn(reply=[{"type": "thinking", "thinking": "Hm.", "signature": "s"}, "A reply that is long enough."])
    agent.compact(stop_reason="max_tokens", metadata={"user_id": "u1"})
    body, changes = corrected(agent)
    assert body == agent.records[-1]["request"] | {"max_tokens": 16_000}
    assert changes == "max_tokens is raised from 4,096 to 16,000."


def test_a_tool_call_is_forbidden(agent):
    agent.compact(stop_reason="tool_use")
    assert corrected(agent)[0]["compaction"] == SUMMARIZE | {"instructions": SUGGESTED}


@pytest.mark.parametrize(
    "fail",
    [
        lambda agent: agent.compact(stop_reason="model_context_window_exceeded"),
        lambda agent: agent.fail(status=400, message="prompt is too long: 210000 tokens", compaction=SUMMARIZE),
        lambda agent: agent.fail(status=400, code="compaction_too_many_tool_references", compaction=SUMMARIZE),
    ],
)
def test_too_much_history_is_cut_earlier(agent, fail):
    fail(agent)
    body, changes = corrected(agent)
    assert body["messages"] == agent.messages[:7]
    assert "stops 3 messages earlier" in changes


@pytest.mark.parametrize("reason", ["refusal", "end_turn"])
def test_no_change_is_made_up_where_none_is_known_to_help(agent, reason):
    agent.compact(stop_reason=reason)
    assert corrected(agent) == (agent.records[-1]["request"], "")


def test_an_open_tool_call_stays_in_the_tail(agent):
    agent.turn(reply=[{"type": "tool_use", "id": "toolu_1", "name": "search", "input": {}}])
    agent.fail(status=400, code="compaction_incomplete_turn", compaction=SUMMARIZE)
    assert corrected(agent)[0]["messages"] == agent.messages[:-1]


def test_forbidden_parameters_go_and_the_flag_comes(agent):
    agent.fields["betas"] = []
    output = {"effort": "low", "format": {"type": "json_schema"}, "task_budget": {"total": 9, "remaining": 5}}
    forbidden = {"stop_sequences": ["END"], "tool_choice": {"type": "any"}, "output_config": output}
    agent.fail(status=400, compaction=SUMMARIZE | {"instructions": "x" * 20_000}, **forbidden)
    body, changes = corrected(agent)
    assert body["output_config"] == {"effort": "low", "task_budget": {"total": 9}}
    assert all(words in changes for words in ("stop_sequences", "tool_choice", "beta flag", "16,384"))


def test_an_altered_block_is_put_right(agent):
    block = agent.compact()
    agent.swap(block)
    agent.turn()
    altered = [assistant(block | {"content": block["content"] + "!"}), *agent.messages[1:]]
    agent.fail(altered, status=400, code="compaction_content_mismatch", compaction=SUMMARIZE)
    assert corrected(agent)[0]["messages"] == agent.messages


def test_a_refused_block_whose_original_is_unknown_becomes_text():
    agent = Client()
    agent.messages = [assistant({"type": "compaction", "content": "So far.", "signature": "x"}), user("Go on.")]
    agent.fail(status=400, code="compaction_signature_invalid", compaction=SUMMARIZE)
    assert corrected(agent)[0]["messages"][0]["content"].endswith("So far.")


def test_a_null_threshold_block_gets_instructions_in_its_edit(agent):
    agent.threshold(failed=True)
    body, _ = corrected(agent)
    recorded = agent.records[-1]["request"]
    assert body["context_management"]["edits"][0].pop("instructions") == SUGGESTED
    assert body == recorded
