import anthropic
import pytest

from tests.fake_api import MODEL, ON_DEMAND, THRESHOLD, Reply

HELLO = {"role": "user", "content": "Hello."}
SUMMARIZE = {"type": "summarize"}


@pytest.fixture
def create(fake_api):
    messages = fake_api.client().beta.messages
    return lambda *sent, **options: messages.create(
        **{"model": MODEL, "max_tokens": 99, "messages": sent, "betas": [ON_DEMAND]} | options
    )


def holding(*blocks):
    return {"role": "assistant", "content": list(blocks)}


@pytest.mark.parametrize("gzip", [False, True])
def test_the_sdk_reads_a_streamed_threshold_compaction(fake_api, gzip):
    fake_api.script(Reply("Größe", tool="read", tool_input={"path": "a"}, summary="So far.", gzip=gzip))
    with fake_api.client().beta.messages.stream(
        model=MODEL,
        max_tokens=99,
        messages=[{"role": "user", "content": "word " * 130_000}],
        betas=[THRESHOLD],
        context_management={"edits": [{"type": "compact_20260112"}]},
    ) as stream:
        message = stream.get_final_message()
    block, text, call = message.content
    assert (block.content, text.text, call.input) == ("So far.", "Größe", {"path": "a"})
    assert [entry.type for entry in message.usage.iterations] == ["compaction", "message"]
    assert message.usage.input_tokens < 100


def test_each_mistake_gets_its_error_code(create):
    block = create(HELLO, compaction=SUMMARIZE).content[0].to_dict()
    assert create(holding(block), HELLO).stop_reason == "end_turn"
    call = {"type": "tool_use", "id": "toolu_1", "name": "read", "input": {}}
    removals = [{"type": "tool_removal", "tool": {"type": "tool_reference", "name": f"t{n}"}} for n in range(101)]
    for code, messages in {
        "block_misplaced": [HELLO, holding(block)],
        "block_ambiguous": [holding(block, block)],
        "signature_invalid": [holding(block | {"signature": "c2ln"})],
        "content_mismatch": [holding(block | {"content": "Other."})],
        "tool_changes_mismatch": [holding(block | {"tool_changes": removals[:1]})],
        "incomplete_turn": [HELLO, holding(call)],
        "nothing_to_summarize": [],
        "too_many_tool_references": [HELLO, {"role": "system", "content": removals}],
    }.items():
        with pytest.raises(anthropic.BadRequestError) as caught:
            create(*messages, compaction=SUMMARIZE)
        assert caught.value.error_code == f"compaction_{code}"


def test_a_cached_prefix_is_read_by_the_next_call(create):
    first = create(HELLO, cache_control={"type": "ephemeral"})
    second = create(HELLO, holding(*first.content), HELLO, cache_control={"type": "ephemeral"})
    assert second.usage.cache_read_input_tokens == first.usage.cache_creation_input_tokens > 0


def test_the_tool_runner_leaves_its_thread_to_compact(fake_api):
    @anthropic.beta_tool
    def read() -> str:
        """Read the file."""
        return "Empty."

    fake_api.script(Reply(tool="read"), Reply(tool="read"))
    runner = fake_api.client().beta.messages.tool_runner(
        model=MODEL, max_tokens=99, messages=[HELLO], tools=[read], betas=[ON_DEMAND]
    )
    for turn, _ in enumerate(runner):
        if turn == 1:
            runner.compact_before_next_turn()
    threads = [request.body.get("thread", {}).get("type") for request in fake_api.requests]
    assert threads == ["create", "continue", "create", None, None]


def test_cloud_clients_are_answered(fake_api):
    fake_api.script("One.", "Two.")
    bedrock = anthropic.AnthropicBedrock(base_url=fake_api.url, api_key="dummy", aws_region="us-east-1")
    vertex = anthropic.AnthropicVertex(base_url=fake_api.url, access_token="dummy", region="global", project_id="p")
    replies = [client.messages.create(model=MODEL, max_tokens=9, messages=[HELLO]) for client in (bedrock, vertex)]
    assert [reply.content[0].text for reply in replies] == ["One.", "Two."]


def test_models_say_whether_they_compact(fake_api):
    models = fake_api.client().beta.models
    betas = ["compact-2026-09-04"]
    assert models.retrieve(MODEL).capabilities.compaction is None
    assert models.retrieve(MODEL, betas=betas).capabilities.compaction.summarize.supported
    assert not models.retrieve("claude-haiku-4-5", betas=betas).capabilities.compaction.supported
