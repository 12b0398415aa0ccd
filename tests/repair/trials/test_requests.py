import json

import pytest

from compactview.pricing.price_lists import LIST_PRICES
from compactview.repair.trials.requests import CannotTry, TrialBuilder
from compactview.samples import exchanges
from tests.builders import MODEL, START, Client, assistant, reviews, system, user
from tests.repair.trials.helpers import assert_valid, trial_builder


def compacted(agent, keep=0, **parameters):
    agent.swap(agent.compact(agent.messages[: len(agent.messages) - keep], **parameters), keep)
    agent.turn()
    return agent


def test_as_recorded_it_is_the_recorded_request():
    agent = Client()
    agent.parameters |= {"system": "Be kind.", "tools": [{"name": "search"}], "thinking": {"type": "adaptive"}}
    compacted(agent.talk(3), keep=2, compaction={"type": "summarize", "instructions": "Be brief."})
    builder = trial_builder(agent.records)
    assert builder.request(builder.as_recorded).body == agent.records[3]["request"]
    assert (builder.recorded_cut, len(builder.history)) == (4, 6)


def test_no_cut_parts_a_tool_call_from_its_result_or_leaves_a_system_message_first():
    agent = Client()
    agent.use_tool()
    agent.messages += [user("Go on."), system("Staging only.")]
    agent.answer()
    # user, call, result, reply, user, system, reply
    assert trial_builder(compacted(agent).records).cuts == [1, 3, 4, 6, 7]


def test_a_bare_summary_is_not_worth_summarising():
    agent = compacted(compacted(Client().talk(1)))
    assert trial_builder(agent.records).cuts == [2, 3]


def test_the_earlier_block_goes_back_as_the_api_gave_it_or_as_text():
    agent = Client().talk(1)
    block = agent.compact()
    agent.swap(block | {"text": None})
    builder = trial_builder(compacted(agent.talk(1)).records)
    assert builder.request(builder.as_recorded).body["messages"][0] == assistant(block)
    opening = builder.request(builder.as_recorded._replace(summary_as_text=True)).body["messages"][0]
    assert opening["role"] == "user"
    assert opening["content"].endswith(block["content"])


def test_a_threshold_history_is_sent_from_its_last_summary_on_without_the_edit():
    agent = Client().talk(2)
    agent.threshold(summary="The first summary.")
    agent.threshold()
    builder = trial_builder(agent.records)
    request = builder.request(builder.as_recorded)
    assert_valid(request)
    assert [message["role"] for message in request.body["messages"]] == ["user", "assistant", "user"]
    assert "The first summary." in request.body["messages"][0]["content"]


def test_another_model_gets_neither_thinking_nor_its_settings_and_no_trial_reaches_an_mcp_server():
    agent = Client()
    agent.parameters |= {"thinking": {"type": "adaptive"}, "inference_geo": "us", "mcp_servers": [{"name": "crm"}]}
    agent.parameters["tools"] = [{"type": "mcp_toolset"}, {"name": "search", "cache_control": {"type": "ephemeral"}}]
    agent.turn(reply=[{"type": "thinking", "thinking": "Hm.", "signature": "s"}, "A reply that is long enough."])
    builder = trial_builder(compacted(agent).records)
    choices = builder.as_recorded._replace(model="claude-opus-5-5")
    body = builder.request(choices).body
    assert "thinking" not in json.dumps(body)
    assert (body["tools"], body["inference_geo"], "mcp_servers" in body) == ([{"name": "search"}], "us", False)
    assert builder.differences(choices) == [
        "Thinking blocks are left out.",
        "MCP servers and their tools are left out.",
    ]


def test_the_quote_is_the_recorded_context_at_the_chosen_models_rates():
    builder = trial_builder(compacted(Client().talk(2, context=99_900), summary="x" * 4000).records)
    # 100,000 tokens in at $3 a million; 1,000 or 4,096 out at $15.
    assert builder.estimate_cost(builder.as_recorded, LIST_PRICES) == (100_000, 315_000_000, 361_440_000)
    assert 45_000 < builder.estimate_cost(builder.as_recorded._replace(cut=2), LIST_PRICES).input < 55_000
    assert builder.estimate_cost(builder.as_recorded._replace(model="house-model"), LIST_PRICES) == (
        100_000,
        None,
        None,
    )
    assert builder.as_recorded.model == MODEL


def test_a_response_alone_cannot_be_tried_again():
    records = [{"response": record["response"]} for record in compacted(Client().talk(1)).records]
    with pytest.raises(CannotTry, match="not in the recording"):
        trial_builder(records)


def test_every_offered_cut_of_the_samples_gives_a_valid_request():
    found = [each for review in reviews(exchanges(START)) for each in review.conversation.compactions]
    by_kind = {(each.kind, each.outcome): each for each in found if each.kind != "context-edit"}
    assert len(by_kind) > 4
    for builder in map(TrialBuilder, by_kind.values()):
        for cut in builder.cuts:
            assert_valid(builder.request(builder.as_recorded._replace(cut=cut)))
