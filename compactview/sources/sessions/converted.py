"""The base class for sessions whose content is not in the shape of the Messages API.

The content is moved into a message when a line is read, and all else stays where it was. An export holds the line with
that message, so no format has to convert anything back.
"""

from collections.abc import Mapping
from typing import Any

from compactview.history.messages import VOICE_KEY, Message
from compactview.history.records import Record
from compactview.history.values import BadRecord, Json, as_dict, as_text
from compactview.sources import folders
from compactview.sources.sessions.chunks import SplitLine, lines_of
from compactview.sources.sessions.format import SessionFormat

# The key under which a converted line holds its message.
MESSAGE = "compactview_message"


class ConvertedFormat(SessionFormat):
    # The names of the fields that calls are worked out from. Each maps to None, or to the names wanted within it.
    # A line's `cwd` names the project and the user.
    fields: Mapping[str, Any]

    def convert(self, line: Json) -> Json:
        """Returns the line with its content moved under `MESSAGE`. A parser may also do that by itself."""
        return line

    def named_project(self, line: Json, file: str) -> str:
        return folders.repository_of(as_text(line.get("cwd")))

    def working_directory(self, record: Record) -> str:
        return next(filter(None, (as_text(fields.get("cwd")) for _, fields, _ in lines_of(record))), "")

    def names_user(self, record: Record) -> bool:
        return bool(folders.user_of(self.working_directory(record)))

    def split_line(self, line: Json) -> SplitLine:
        fields, rest = _split(line if MESSAGE in line else self.convert(line), self.fields)
        message = rest.pop(MESSAGE, None)
        if message is not None and as_dict(message).get("role") not in ("user", "assistant"):
            raise BadRecord("this line's message has no role")
        return SplitLine(fields, message, rest)

    def join_line(self, fields: Json, message: Message | None, rest: Json) -> Json:
        return _joined(fields, rest) | {MESSAGE: message and message.body}


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def notice(blocks: list[Json]) -> Json:
    """Returns a message that the client wrote in the user's role."""
    return {"role": "user", "content": blocks, VOICE_KEY: "notice"}


def summary(words: str) -> Json:
    return {"role": "user", "content": [text(words)], VOICE_KEY: "summary"}


def tool_result(id: str, blocks: list[Json], *, is_error: bool) -> Json:
    result = {"type": "tool_result", "tool_use_id": id, "content": blocks}
    return {"role": "user", "content": [result | {"is_error": True} if is_error else result]}


def without(value: Json, *names: str) -> Json:
    return {name: item for name, item in value.items() if name not in names}


def _split(line: Json, wanted: Mapping[str, Any]) -> tuple[Json, Json]:
    """The order of the keys is the same after `_joined`, because a record's key depends on it."""
    fields: Json = {}
    rest: Json = {}
    others = line.copy()
    for name, inner in wanted.items():
        if name not in others:
            continue
        if inner is None:
            fields[name] = others.pop(name)
        elif isinstance(others[name], dict):
            fields[name], left = _split(others.pop(name), inner)
            if left:
                rest[name] = left
    return fields, rest | others


def _joined(fields: Json, rest: Json) -> Json:
    both = {name: _joined(as_dict(fields[name]), as_dict(rest[name])) for name in rest if name in fields}
    return fields | rest | both
