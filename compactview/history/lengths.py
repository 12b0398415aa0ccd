"""Measures how much of each sort of content a message holds, in characters. A placeholder keeps these figures."""

import re
from collections.abc import Iterator

from compactview.history.content import block_text, items
from compactview.history.messages import PLACEHOLDER_KEY, Message, block_type
from compactview.history.values import Json, as_dict, as_text, canonical

# What a person typed, what a skill or a hook added, what the client wrapped in tags or attached, and any other text.
WORDS, SKILL, NOTICE, TEXT = "words", "skill", "notice", "text"
THINKING, MEDIA = "thinking", "media"
# This is followed by the id of the tool call.
RESULT = "result:"
# The key under which a placeholder holds how much shorter it is than its message.
CUT_KEY = "lengths_cut"

# An image's tokens depend on its pixels. A screenshot takes about as many as a text of this length.
_IMAGE = 6000
# The markup around a tool call or a result.
_TOOL_MARKUP = 80
_SKILL_OR_HOOK = re.compile(r"Base directory for this skill:|<[\w-]+-hook>|(?:<system-reminder>\s*)?\S+ hook ")
# Claude Code writes these attachments to the transcript, but does not send them to the model.
_NEVER_SENT = frozenset(
    {"async_hook_response", "command_permissions", "hook_cancelled", "hook_non_blocking_error", "hook_system_message"}
)
_HOOKS_THAT_ADD_CONTEXT = ("SessionStart", "UserPromptSubmit")


def lengths(message: Message) -> dict[str, int]:
    """Returns the lengths that are not zero, sorted by their keys."""
    sums: dict[str, int] = {}
    for key, length in _lengths(message):
        sums[key] = sums.get(key, 0) + length
    return {key: sums[key] for key in sorted(sums) if sums[key] > 0}


def _lengths(message: Message) -> Iterator[tuple[str, int]]:
    text = 0
    for block in message.blocks:
        name = block_type(block)
        if PLACEHOLDER_KEY in block:
            yield from _purged_lengths(message, as_dict(block[PLACEHOLDER_KEY]))
        elif name == "text":
            text += len(block_text(block))
        elif name.endswith("tool_result"):
            # The results of a server tool are partly encrypted, and the model still reads those parts.
            result = block_text(block) if name in ("tool_result", "mcp_tool_result") else canonical(block)
            yield RESULT + as_text(block.get("tool_use_id")), len(result) + _TOOL_MARKUP
        elif name == "attachment":
            yield _attachment_length(as_dict(block.get("attachment")))
        elif name.endswith("thinking"):
            # A block counts even if its text is withheld.
            yield THINKING, len(block_text(block)) or 1
        elif name in ("image", "document"):
            yield MEDIA, len(block_text(block))
        else:
            yield TEXT, len(block_text(block)) + _TOOL_MARKUP * name.endswith("tool_use")
    if message.role == "assistant":
        yield TEXT, text
        return
    yield MEDIA, _IMAGE * sum(_is_binary(item.block) for item in items(message))
    if not text:
        return
    if words := min(text, len(message.words)):
        yield from ((WORDS, words), (NOTICE, text - words))
    elif _SKILL_OR_HOOK.match(message.text):
        yield SKILL, text
    else:
        yield NOTICE if message.text.startswith("<") else TEXT, text


def _purged_lengths(message: Message, facts: Json) -> Iterator[tuple[str, int]]:
    cuts = facts.get(CUT_KEY)
    if not isinstance(cuts, dict):
        # A placeholder from an earlier release has only the length of the whole.
        result = next((RESULT + id_ for id_ in message.tool_results), None)
        cuts = {result or (WORDS if message.voice == "human" else TEXT): facts.get("full_text_cut")}
    return ((key, cut) for key, cut in cuts.items() if isinstance(cut, int) and abs(cut) < 10**10)


def _is_binary(block: Json) -> bool:
    is_text = as_dict(block.get("source")).get("type") in ("text", "content")
    return block_type(block) in ("image", "document") and not is_text


def _attachment_length(attachment: Json) -> tuple[str, int]:
    name = as_text(attachment.get("type"))
    key = SKILL if "hook" in name or "skill" in name else NOTICE
    if name == "hook_success":
        is_sent = attachment.get("hookEvent") in _HOOKS_THAT_ADD_CONTEXT
        return key, len(as_text(attachment.get("content"))) * is_sent
    return key, 0 if name in _NEVER_SENT else len(block_text({"attachment": attachment}))
