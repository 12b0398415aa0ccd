"""Turns recorded messages into a `messages` list that the API accepts."""

from collections.abc import Iterable, Iterator, Sequence

from compactview.history.content import block_text
from compactview.history.messages import TOOL_CALLS, VOICE_KEY, Message, block_type, blocks_of
from compactview.history.values import Json, as_text

THINKING = frozenset({"thinking", "redacted_thinking"})
NO_RESULT = "The conversation stopped before this result was read. The tool may or may not have run."
CLEARED = "[The client cleared this result.]"


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def bodies(messages: Iterable[Message]) -> list[Json]:
    """Return the messages as JSON. The timeline splits a reply at a compaction block, so its parts are joined again."""
    joined: list[Json] = []
    previous = None
    for message in messages:
        if previous and message.part and previous.key == message.key:
            joined[-1] = joined[-1] | {"content": [*blocks(joined[-1]), *message.blocks]}
        else:
            joined.append({name: value for name, value in message.body.items() if name != VOICE_KEY})
        previous = message
    return joined


def blocks(body: Json) -> list[Json]:
    return blocks_of(body.get("content"))


def from_transcript(message: Message, *, cleared: bool) -> Message:
    """Replace the blocks that only a transcript can hold with text, and blank the tool results if `cleared`."""
    content = [_api_block(block, cleared=cleared) for block in message.blocks]
    return message if content == message.blocks else Message(message.body | {"content": content})


def _api_block(block: Json, *, cleared: bool) -> Json:
    kind = block_type(block)
    if kind == "attachment":
        return text(f"[Attached by the client]\n{block_text(block)}")
    if kind == "tool_reference":
        # It names a tool that the request would have to define.
        return text(f"[Found the tool {block_text(block)}]")
    if kind == "tool_result" and cleared:
        return block | {"content": CLEARED}
    if kind == "tool_result" and isinstance(block.get("content"), list):
        return block | {"content": [_api_block(inner, cleared=False) for inner in blocks(block)]}
    return block


def without(turns: Iterable[Json], kinds: frozenset[str] = frozenset()) -> list[Json]:
    """Drop blank text and these kinds of block, and then any message that is left empty."""
    result = []
    for turn in turns:
        held = blocks(turn)
        kept = [block for block in held if block_type(block) not in kinds and not _is_blank(block)]
        if kept or turn.get("output_config"):
            result.append(turn if len(kept) == len(held) else turn | {"content": kept})
    return result


def _is_blank(block: Json) -> bool:
    return block_type(block) == "text" and not as_text(block.get("text")).strip()


def paired(turns: Sequence[Json]) -> tuple[list[Json], int]:
    """Make every tool call be followed by its result, and turn results without a call into text.

    A call whose result has the status "running" stays open, and may get further results in later messages.
    Returns the messages, and how many calls had no result and were given an error result.
    """
    result: list[Json] = []
    waiting: list[str] = []
    running: set[str] = set()
    answers: list[Json] = []
    missing = 0
    for turn in _without_unpaired_server_tools(turns):
        if turn.get("role") != "assistant":
            answers.append(turn)
            continue
        if answers:
            answered, unanswered = _with_results_first(waiting, running, answers)
            running = still_running(running, (block for answer in answered for block in blocks(answer)))
            result += answered
            missing += unanswered
            waiting, answers = [], []
        result.append(turn)
        waiting += [as_text(block.get("id")) for block in blocks(turn) if block_type(block) == "tool_use"]
    answered, unanswered = _with_results_first(waiting, running, answers)
    return result + answered, missing + unanswered


def still_running(running: set[str], content: Iterable[Json]) -> set[str]:
    """Return the ids of the tool calls that are open after these blocks, given those that were open before them."""
    statuses = dict.fromkeys(running, "running")
    for block in content:
        if block_type(block) == "tool_result":
            statuses[as_text(block.get("tool_use_id"))] = as_text(block.get("status"))
    return {call for call, status in statuses.items() if status == "running"}


def _without_unpaired_server_tools(turns: Sequence[Json]) -> Iterator[Json]:
    """Drop a server tool's call without its result, or the reverse. Only the API could supply the missing one."""
    spoken = [block for turn in turns if turn.get("role") == "assistant" for block in blocks(turn)]
    calls = {as_text(block.get("id")) for block in spoken if block_type(block) in TOOL_CALLS - {"tool_use"}}
    results = {as_text(block.get("tool_use_id")) for block in spoken if block_type(block).endswith("_tool_result")}
    unpaired = (calls ^ results) - {""}
    for turn in turns:
        if not unpaired or turn.get("role") != "assistant":
            yield turn
        elif kept := [
            block for block in blocks(turn) if as_text(block.get("tool_use_id") or block.get("id")) not in unpaired
        ]:
            yield turn if len(kept) == len(blocks(turn)) else turn | {"content": kept}


def _with_results_first(calls: list[str], running: set[str], turns: list[Json]) -> tuple[list[Json], int]:
    """Rearrange the messages between two replies so that they open with the results of `calls` and `running`.

    Also returns how many of `calls` had no result.
    """
    results = [block for turn in turns for block in blocks(turn) if block_type(block) == "tool_result"]
    by_call: dict[str, list[Json]] = {}
    for block in results:
        call = as_text(block.get("tool_use_id"))
        is_open = by_call[call][-1].get("status") == "running" if call in by_call else call in calls or call in running
        if is_open:
            by_call.setdefault(call, []).append(block)
    missing = [call for call in calls if call not in by_call]
    opening = blocks(turns[0])[: len(results)] if turns else []
    if opening == results and not missing and len(results) == sum(map(len, by_call.values())):
        return turns, 0
    for call in missing:
        by_call[call] = [{"type": "tool_result", "tool_use_id": call, "is_error": True, "content": NO_RESULT}]
    ordered = [block for call in dict.fromkeys([*calls, *by_call]) for block in by_call[call]]
    used = {id(block) for block in ordered}
    others = ([block for block in blocks(turn) if id(block) not in used] for turn in turns)
    rest = [turn | {"content": list(_results_as_text(content))} for turn, content in zip(turns, others, strict=True)]
    return without([{"role": "user", "content": ordered}, *rest]), len(missing)


def _results_as_text(content: list[Json]) -> Iterator[Json]:
    """Replace each tool result with its content. The API refuses a result without a call, but it is worth keeping."""
    for block in content:
        is_result = block_type(block) == "tool_result"
        yield from [text("[The result of an earlier tool call]"), *blocks(block)] if is_result else [block]


def with_system_messages_placed(turns: Iterable[Json]) -> list[Json]:
    """Move each system message to where the API allows it: after a user message and before the reply."""
    result: list[Json] = []
    held: list[Json] = []
    for turn in turns:
        if turn.get("role") == "system":
            held.append(turn)
            continue
        if turn.get("role") == "assistant" and result and result[-1].get("role") == "user":
            result += held
            held = []
        result.append(turn)
    return result + held
