"""What takes the place of a purged message: its shape, its sizes and a hash of its meaning, but none of its words.

The analysis places a placeholder where it placed the message, and matches it with any copy that a client sends again.
"""

import re
from collections.abc import Callable

from compactview.history.content import full_text
from compactview.history.lengths import CUT_KEY, lengths
from compactview.history.messages import MISSING_TEXT, PLACEHOLDER_KEY, Message, block_type, field_hash
from compactview.history.values import Json, as_dict, as_text

# A placeholder keeps the client's own words around a command, because failed compactions are recognised by them.
_COMMAND = re.compile(r"\s*<(?:local-)?command-")
_COMMAND_WORDS = re.compile(
    r"</?(?:command-(?:name|message)|local-command-std(?:out|err))>|(?<=>)/compact(?=<)"
    r"|Error (?:during compaction|compacting)|(?i:cancel)"
)


def placeholder(
    message: Message, unwanted: Callable[[Message], bool] = lambda part: True, whole: bytes = b""
) -> Message:
    """Returns the message under the same key, with placeholders for its `unwanted` parts.

    If the message is one piece of a reply that was recorded in several, `whole` is the meaning of that reply.
    """
    removed = [part for part in message.parts if part.blocks and not part.is_placeholder and unwanted(part)]
    if not removed:
        return message
    meaning = whole or message.meaning
    blocks = [
        block for part in message.parts for block in (_textless(part, meaning) if part in removed else part.blocks)
    ]
    return Message({"role": message.role, "content": blocks}, message.key)


def _textless(part: Message, whole: bytes) -> list[Json]:
    frame = _COMMAND_WORDS.findall(part.text) if _COMMAND.match(part.text) else []
    marked: Json = {"type": "text", "text": "".join([*frame, MISSING_TEXT])}
    facts: Json = {"meaning": part.meaning.hex(), "whole": whole.hex(), "voice": part.voice, "size": part.size}
    if (block := part.block) is not None:
        marked = {"type": "compaction", "content": MISSING_TEXT if block.get("content") else None}
        marked |= {"signature": "purged"} if block.get("signature") else {}
        facts |= {name: field_hash(block, name) for name in ("content", "signature")}
    blocks = [*filter(None, map(_shape, part.blocks)), marked]
    left = Message({"role": part.role, "content": blocks})
    facts["text_cut"] = part.text_length - len(left.text)
    facts["full_text_cut"] = len(full_text(part)) + part.cut("full_text") - len(full_text(left))
    shapes = lengths(Message({"role": part.role, "content": blocks[:-1]}))
    facts[CUT_KEY] = {key: length - shapes.get(key, 0) for key, length in lengths(part).items()}
    return [*blocks[:-1], marked | {PLACEHOLDER_KEY: facts}]


def _shape(block: Json) -> Json | None:
    """Returns what stays of a block: enough to pair tool calls with results, and to price a declined attempt."""
    kind = block_type(block)
    if kind.endswith("tool_use"):
        return {"type": kind, "id": as_text(block.get("id")), "name": as_text(block.get("name")), "input": {}}
    if kind.endswith("tool_result"):
        return {"type": kind, "tool_use_id": as_text(block.get("tool_use_id"))}
    if kind == "fallback":
        return {"type": kind, "trigger": {"category": as_text(as_dict(block.get("trigger")).get("category"))}}
    return None
