"""The attachment in which a client writes down its system prompt. It is no part of the history."""

from compactview.history.messages import Message
from compactview.history.values import Json, as_dict, as_text

_KIND = "prompt_snapshot"
# Claude Code cuts its prompt into two blocks at this mark, and does not send it.
_CACHE_MARK = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__"


def attachment_of(parts: list[str]) -> Json:
    """Returns the block that holds these parts of a system prompt, in the shape in which Claude Code writes it."""
    return {"type": "attachment", "attachment": {"type": _KIND, "systemPrompt": parts}}


def preamble_in(message: Message) -> Message | None:
    """Returns the system prompt as a request's preamble, under the key of the message that holds it."""
    attachments = (as_dict(block.get("attachment")) for block in message.blocks)
    prompts = (each.get("systemPrompt") for each in attachments if each.get("type") == _KIND)
    parts = (as_text(part).strip() for parts in prompts if isinstance(parts, list) for part in parts)
    prompt = "\n\n".join(part for part in parts if part not in ("", _CACHE_MARK))
    return Message({"system": prompt}, message.key) if prompt else None
