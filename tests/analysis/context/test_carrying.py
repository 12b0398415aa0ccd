import pytest
from hypothesis import given

from compactview.analysis.context.kinds import guess_tokens, name_of
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.messages import VOICE_KEY, Message
from tests.analysis.scripts import play, scripts
from tests.builders import Client, image, reviews, usage, user
from tests.transcripts import Session, conversation

# The nano-dollars that one token costs with the builders' model.
INPUT, READ = 3000, 300
LOG = "GET /health 200\n" * 2000


def analysed(agent):
    return reviews(agent.records)[-1].conversation


def parts(agent):
    conversation = analysed(agent)
    return dict(conversation.context.prompts_of(conversation.steps[-1])[0].contents.by_kind)


def with_log(name="Bash"):
    """A first context of 5,000 tokens, a tool call of 30, and then a log of 10,000."""
    agent = Client("a")
    agent.parameters["system"] = "You look after a web shop."
    call = {"type": "tool_use", "id": "toolu_1", "name": name, "input": {}}
    agent.turn("Why is it so slow today?", reply=[call], used=usage(0, 30, cache_write=5000))
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": LOG}
    agent.turn(result, used=usage(0, 20, cache_read=5000, cache_write=10_030))
    return agent


@pytest.mark.parametrize(
    ("tool", "kind"), [("Bash", "tool:Bash"), ("mcp__logs__tail", "mcp:logs"), ("Skill", "skills")]
)
def test_the_growth_goes_to_the_reply_and_the_result(tool, kind):
    assert parts(with_log(tool)) == {"preamble": 4994, "user": 6, "output": 30, kind: 10_000}


def test_tools_and_servers_have_names():
    assert [name_of("tool:Bash"), name_of("mcp:logs")] == ["Results of Bash", "Results of logs (MCP)"]


def test_growth_that_no_message_explains_is_unknown():
    agent = with_log()
    agent.turn("Go on.", context=35_030)
    found = parts(agent)
    assert found["tool:Bash"] == 10_000
    assert 19_900 < found["unknown"] < 20_000


@pytest.mark.parametrize("content", ["GET /health 200", ""])
def test_in_a_recorded_request_a_short_tool_result_takes_the_growth(content):
    agent = with_log()
    call = {"type": "tool_use", "id": "toolu_2", "name": "find_tools", "input": {}}
    agent.turn("Go on.", reply=[call], used=usage(15_060, 30))
    agent.turn({"type": "tool_result", "tool_use_id": "toolu_2", "content": content}, context=24_090)
    found = parts(agent)
    assert (found["tool:find_tools"], "unknown" in found) == (9000, False)


def test_in_a_transcript_the_client_may_have_added_what_a_short_tool_result_cannot_explain():
    session = Session()
    session.turn("Why is it so slow today?", used=usage(5000, 30))
    session.call_tool("toolu_1")
    session.result("toolu_1")
    session.reply(used=usage(14_000, 30))
    found = conversation(session.lines)
    assert found.context.prompts_of(found.steps[-1])[0].contents.by_kind["unknown"] > 8000


def test_a_changed_system_prompt_takes_the_growth():
    agent = with_log()
    agent.parameters["system"] += " Be brief." * 800
    agent.turn("Go on.", context=17_030)
    assert 6950 < parts(agent)["preamble"] < 6994


def test_a_log_that_begins_in_the_middle_shows_its_preamble_after_a_compaction():
    session = Session()
    session.tip = "not-in-this-file"
    session.turn("Go on.", used=usage(80_000))
    session.compact()
    session.turn("And now?", used=usage(20_000))
    found = conversation(session.lines)
    first, last = (found.context.prompts_of(found.steps[index])[0].contents.by_kind for index in (0, -1))
    assert (max(first, key=first.get), max(last, key=last.get)) == ("unknown", "preamble")


def test_an_image_takes_what_the_text_cannot_explain():
    agent = with_log()
    agent.turn("Look", image(), context=25_051)
    assert parts(agent)["images"] == 10_000


def test_a_drop_that_the_log_does_not_show_spares_the_preamble_and_the_users_words():
    agent = with_log()
    agent.turn("More", context=7000)
    found = parts(agent)
    assert (found["preamble"], found["user"], sum(found.values())) == (4994, 7, 7000)


def test_a_message_costs_the_rate_that_each_call_paid_until_a_summary_replaces_it():
    agent = with_log()
    agent.turn(used=usage(0, 20, cache_read=15_030, cache_write=25))
    agent.turn(used=usage(15_080, 20))
    agent.swap(agent.compact(summary="The health check is called too often."))
    agent.turn(context=5020)
    agent.turn(context=5140)
    conversation = analysed(agent)
    (carried,) = conversation.context.carried.values()
    assert (carried.tokens, carried.sends) == (10_000, 2)
    assert carried.cost == 10_000 * (READ + INPUT)
    (compaction,) = conversation.compactions
    before, after = conversation.context.before(compaction, conversation.causes), conversation.context.after(compaction)
    assert (before["tool:Bash"], sum(before.values())) == (10_000, compaction.tokens_before)
    assert (after.keys(), after["preamble"]) == ({"preamble", "summaries", "user"}, 4994)


def test_a_rewind_goes_back_to_the_shares_of_that_point():
    agent = with_log()
    del agent.messages[2:]
    agent.turn({"type": "tool_result", "tool_use_id": "toolu_1", "content": "Denied."}, context=5060)
    assert parts(agent)["tool:Bash"] == 30
    assert not analysed(agent).context.carried


def test_a_send_without_a_price_is_counted_apart():
    agent = with_log()
    agent.turn(context=15_060, model="our-own-model")
    (carried,) = analysed(agent).context.carried.values()
    assert (carried.sends, carried.unpriced_sends, carried.cost) == (1, 1, 0)


def attachment(**fields):
    return user({"type": "attachment", "attachment": fields}) | {VOICE_KEY: "notice"}


@pytest.mark.parametrize(
    ("body", "before", "expected"),
    [
        (user("Base directory for this skill: /skills/deploy"), None, {"skills"}),
        (user("# Deploy") | {VOICE_KEY: "notice"}, user("<command-name>/deploy</command-name>"), {"skills"}),
        (user("<system-reminder>The date has changed.</system-reminder>\nShip it."), None, {"user", "notices"}),
        (attachment(type="hook_success", hookEvent="SessionStart", content="On branch main"), None, {"skills"}),
        (attachment(type="hook_success", hookEvent="PostToolUse", content="Formatted"), None, set()),
        (attachment(type="file", filename="shop.py", content="import cart"), None, {"notices"}),
    ],
)
def test_what_a_client_adds_is_told_from_the_users_words(body, before, expected):
    entry = TimelineEntry(2, Message(body), 1, False, False, None, [])
    assert guess_tokens(entry, before and Message(before), {}.get).keys() == expected


@given(scripts)
def test_the_parts_add_up_to_the_measured_size_and_the_costs_to_the_causes(scripts):
    for review in reviews(play(scripts)):
        conversation = review.conversation
        for step in conversation.steps:
            prompts = conversation.context.prompts_of(step)
            for index, explained in enumerate(conversation.causes.of(step)):
                paid = sum(cost for _, cost in prompts[index].cost_by_kind()) if index in prompts else 0
                assert paid == explained.causes.preamble + explained.causes.history
            for index, prompt in prompts.items():
                assert prompt.contents.tokens == step.bill.charges[index].tokens.prompt
                assert min(prompt.contents.by_kind.values()) > 0
        for compaction in conversation.compactions:
            before = conversation.context.before(compaction, conversation.causes)
            assert sum(before.values()) == (compaction.tokens_before or 0)
            assert sum(conversation.context.after(compaction).values()) == (compaction.tokens_after or 0)
