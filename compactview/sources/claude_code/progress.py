"""The lines of a subagent that its parent's file holds inside `progress` lines.

The subagent's own file repeats them, but a session's file is often saved without it. They leave out the subagent's
prose, and so its last call.
"""

from collections.abc import Iterable

from compactview.history.messages import VOICE_KEY
from compactview.history.usage import Usage
from compactview.history.values import BadRecord, Json, as_dict, as_text
from compactview.sources.claude_code.lines import File, Line
from compactview.sources.sessions.chunks import Extract

_LINE_FIELDS = ("type", "uuid", "timestamp", "requestId")
_RESPONSE_FIELDS = ("id", "model", "role", "stop_reason")


def extract(line: Json) -> Extract:
    data = as_dict(line.get("data"))
    inner = as_dict(data.get("message"))
    if inner.get("type") not in ("user", "assistant") or not isinstance(message := inner.get("message"), dict):
        return Extract({})
    response = _texts(message, _RESPONSE_FIELDS) | _usage(message)
    pruned = _texts(data, ("type", "agentId")) | {"message": _texts(inner, _LINE_FIELDS) | {"message": response}}
    fields = {"data": pruned} | _texts(line, ("parentToolUseID", "timestamp"))
    if not isinstance(message.get("content"), str | list):
        return Extract(fields)
    # The message is spelled as for a subagent's own file, so that the archive holds it once.
    voice = {VOICE_KEY: "notice"} if inner["type"] == "user" else {}
    return Extract(fields, {"role": inner["type"], "content": message["content"]} | voice)


def with_content(line: Json, content: object) -> Json:
    """Puts the message's content back into a line that a purge has reduced to its extracted fields."""
    inner = line["data"]["message"]
    message = inner["message"] if "content" in inner["message"] else inner["message"] | {"content": content}
    return line | {"data": line["data"] | {"message": inner | {"message": message}}}


def inner_lines(lines: Iterable[Line], file: File) -> list[Line]:
    """Returns the subagents' lines inside these lines, as lines of the given file."""
    outer = (line for line in lines if line.kind == "progress" and line.side_copy)
    return [Line(file, line.record, line.number, inner_fields(line.fields), line.side_copy) for line in outer]


def inner_fields(fields: Json) -> Json:
    """Returns the fields that the subagent's line would have in a stream, given those of its `progress` line."""
    data, tool = fields["data"], as_text(fields.get("parentToolUseID"))
    agent = {"isSidechain": True, "agentId": data.get("agentId") or tool or "subagent", "parent_tool_use_id": tool}
    inner: Json = data["message"]
    return _texts(fields, ("timestamp",)) | inner | agent


def _texts(value: Json, names: tuple[str, ...]) -> Json:
    return {name: value[name] for name in names if isinstance(value.get(name), str)}


def _usage(message: Json) -> Json:
    if not isinstance(message.get("usage"), dict):
        return {}
    try:
        Usage.parse(message["usage"])
    except BadRecord:
        return {}  # The call then counts as one without usage.
    return {"usage": message["usage"]}
