"""The attachment in which newer clients write down their system prompt. It is no part of the history."""

from compactview.history.messages import Message
from compactview.history.values import as_dict
from compactview.sources.claude_code.boundaries import texts

# The client cuts its prompt into two blocks at this mark, and does not send it.
_CACHE_MARK = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__"


def preamble_in(message: Message) -> Message | None:
    """Returns the system prompt as a request's preamble, under the key of the message that holds it."""
    attachment = as_dict(message.blocks[0].get("attachment")) if message.blocks else {}
    if attachment.get("type") != "prompt_snapshot":
        return None
    parts = (part.strip() for part in texts(attachment.get("systemPrompt")) if part != _CACHE_MARK)
    prompt = "\n\n".join(filter(None, parts))
    return Message({"system": prompt}, message.key) if prompt else None
