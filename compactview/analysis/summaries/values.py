"""The exact values that a summary left out. Most are of no use any more, so what matters is their order."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from compactview.analysis.actions.kinds import writes
from compactview.analysis.text.identifiers import identifiers, telling_part
from compactview.history.content import block_text, full_text
from compactview.history.messages import Message
from compactview.history.values import as_dict, as_text

_COMMAND = re.compile(r"(?<!`)`([a-z][\w./-]* [^`\n]{2,150})`")
# A number is an exact value only with its unit, or with a word that says what it numbers.
_QUANTITY = re.compile(
    r"(?<![\w.,])(?:[$€£]\d[\d.,]*(?<=\d)|\d[\d.,]* ?(?:%|€|(?:ms|[kmgt]b|px|seconds|minutes|hours|days|euros?|dollars"
    r"|sekunden|minuten|stunden|tagen?)\b)"
    r"|(?:port|order|account|invoice|version|rechnung|bestellung) #?\d[\d.]+(?<=\d))",
    re.IGNORECASE,
)
# What is read of one message; more is pasted material.
_READ = 8000


@dataclass(slots=True)
class Value:
    wording: str
    # Where it was first said by the user, or else first said at all.
    position: int
    # What has to be in a text for the value to be there.
    sought: str
    by_user: bool = False
    written: bool = False
    needed_later: bool = False
    mentions: int = 0


def missing_values(replaced: Mapping[int, Message], remaining: str, later: Iterable[Message]) -> list[Value]:
    """Those that the user gave, those of written files, and those that the agent used again. The weightiest first."""
    values: dict[str, Value] = {}
    for position, message in replaced.items():
        for wording, sought, written in _values_in(message):
            value = values.setdefault(sought.lower(), Value(wording, position, sought.lower()))
            if message.words and not value.by_user:
                value.by_user, value.position = True, position
            value.written |= written
            value.mentions += 1
    left = remaining.lower()
    used = "\n".join(map(_used_in, later)).lower()
    missing = [value for value in values.values() if value.sought not in left]
    for value in missing:
        value.needed_later = value.sought in used
    return sorted(
        (value for value in missing if value.by_user or value.written or value.needed_later),
        key=lambda value: (not value.by_user, not value.written, not value.needed_later, -value.mentions),
    )


def _used_in(message: Message) -> str:
    return full_text(message) if message.role == "assistant" else message.words


def _values_in(message: Message) -> Iterator[tuple[str, str, bool]]:
    prose = (message.text if message.voice == "assistant" else message.words)[:_READ]
    for found in identifiers(prose):
        yield found.text, telling_part(found), False
    if message.words:
        yield from ((found[1], found[1], False) for found in _COMMAND.finditer(prose))
        yield from ((found[0], found[0], False) for found in _QUANTITY.finditer(prose))
    for call in message.tool_calls.values():
        given = as_dict(call.get("input"))
        if path := as_text(given.get("file_path") or given.get("path") or given.get("notebook_path")):
            yield path, path.rstrip("/").rpartition("/")[2], writes(call)
        else:
            named = (
                found for found in identifiers(block_text(call).partition("\n")[2][:_READ]) if found.kind != "name"
            )
            yield from ((found.text, telling_part(found), False) for found in named)
