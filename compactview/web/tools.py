"""How a tool call reads."""

from typing import NamedTuple

from compactview.history.text import one_line
from compactview.history.values import Json, as_dict, as_text
from compactview.web.markup import pretty_json

_TELLING = ("command", "file_path", "path", "url", "query", "pattern", "description")


class ToolCall(NamedTuple):
    name: str
    # The one argument that says most about it.
    subject: str
    # The input in full; empty if the subject is all of it.
    details: str


def describe(block: Json) -> ToolCall:
    given = as_dict(block.get("input"))
    texts = {name: value for name, value in given.items() if isinstance(value, str)}
    subject = next((texts[name] for name in _TELLING if name in texts), next(iter(texts.values()), ""))
    shown = one_line(subject, 160)
    details = "" if not given or (len(given) == 1 and shown == subject and texts) else pretty_json(given)
    return ToolCall(one_line(as_text(block.get("name")) or "tool", 80), shown, details)
