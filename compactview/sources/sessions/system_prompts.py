"""The attachment in which a client writes down its system prompt. It is no part of the history."""

from compactview.history.messages import Message
from compactview.history.values import Json, as_dict, as_text

_KIND = "prompt_snapshot"
# Claude Code cuts its prompt into two blocks at this mark, and does not send it.
_CACHE_MARK = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__"


def attachment_of(parts: list[str], sections: Json) -> Json:
    """Returns the block that adds these parts to a system prompt, in the shape in which Claude Code writes it.

    Each of the `sections` replaces an earlier one of its name, or removes it if it is None.
    """
    return {"type": "attachment", "attachment": {"type": _KIND, "systemPrompt": parts, "sections": sections}}


def preamble_in(message: Message) -> Message | None:
    """Returns the system prompt as a request's preamble, under the key of the message that holds it."""
    attachments = (as_dict(block.get("attachment")) for block in message.blocks)
    prompts = [each for each in attachments if each.get("type") == _KIND]
    added = (part for each in prompts if isinstance(each.get("systemPrompt"), list) for part in each["systemPrompt"])
    sections = {name: words for each in prompts for name, words in as_dict(each.get("sections")).items()}
    parts = (as_text(part).strip() for part in (*added, *sections.values()))
    prompt = "\n\n".join(part for part in parts if part not in ("", _CACHE_MARK))
    return Message({"system": prompt}, message.key) if prompt else None
