"""Moves the content of pi's entries into Messages API messages."""

from compactview.history.messages import blocks_of
from compactview.history.values import BadRecord, Json, as_dict, as_text
from compactview.sources.credentials import scrub
from compactview.sources.sessions.converted import MESSAGE, notice, summary, text, tool_result, without
from compactview.sources.sessions.system_prompts import attachment_of

# The kinds of entry whose content is one text, each with the field that holds it.
_TEXT_FIELDS = {"compaction": "summary", "branch_summary": "summary", "session_info": "name"}
# Extensions and providers fill these with whatever they like, such as the headers of a failed request.
_FREE_FIELDS = ("data", "diagnostics", "errorMessage", "deferred")


def converted(entry: Json) -> Json:
    entry, kind, body = _scrubbed(entry), entry["type"], None
    if kind == "message":
        if not as_text(as_dict(entry.get("message")).get("role")):
            raise BadRecord("this line's message has no role")
        entry["message"] = _scrubbed(entry["message"])
        body = _take_message(entry["message"])
    elif kind == "custom_message":
        body = notice(_take_blocks(entry))
    elif kind == "context_edit" and isinstance(entry.get("replacement"), dict):
        # The line does not say in which role its target spoke.
        entry["replacement"] = entry["replacement"].copy()
        body = notice(_take_blocks(entry["replacement"]))
    elif isinstance(entry.get(_TEXT_FIELDS.get(kind, "")), str):
        words = entry.pop(_TEXT_FIELDS[kind])
        body = summary(words) if kind == "compaction" else notice([text(words)])
    return entry | {MESSAGE: body}


def _scrubbed(value: Json) -> Json:
    return value | {name: scrub(value[name]) for name in _FREE_FIELDS if name in value}


def _take_message(message: Json) -> Json | None:
    match message["role"]:
        case "user" if as_dict(message.get("provenance")).get("kind") in ("inter_session", "internal_system"):
            return notice(_take_blocks(message))  # Another of OpenClaw's agents wrote it, or OpenClaw itself.
        case "user" | "assistant":
            return {"role": message["role"], "content": _take_blocks(message)}
        case "toolResult":
            blocks = _take_blocks(message, "content" if "content" in message else "output")
            return tool_result(as_text(message.get("toolCallId")), blocks, is_error=message.get("isError") is True)
        case "custom" | "hookMessage":
            return notice(_take_blocks(message))
        case "branchSummary" | "compactionSummary":
            return notice(_take_blocks(message, "summary"))
        case "bashExecution":
            command, output = (as_text(message.pop(name, "")) for name in ("command", "output"))
            return notice([text(f"Ran `{command}`\n{output or '(no output)'}")])
        case "system":
            parts = [as_text(block.get("text")) for block in _take_blocks(message)]
            return notice([attachment_of(list(filter(None, parts)), as_dict(message.pop("sections", None)))])
    return None


def _take_blocks(holder: Json, name: str = "content") -> list[Json]:
    """Returns the content as the API's blocks. What those have no field for, such as signatures, stays behind."""
    content = holder.pop(name, None)
    pairs = [_block(block) for block in blocks_of([content] if isinstance(content, dict) else content)]
    if any(left for _, left in pairs):
        holder[name] = [left for _, left in pairs]
    return [block for block, _ in pairs]


def _block(block: Json) -> tuple[Json, Json]:
    match kind := block.get("type"):
        case "text" | "thinking":
            return {"type": kind, kind: as_text(block.get(kind))}, without(block, "type", kind)
        case "toolCall":
            given = {"id": block.get("id"), "name": block.get("name"), "input": as_dict(block.get("arguments"))}
            return {"type": "tool_use"} | given, without(block, "type", "id", "name", "arguments")
        case "image" if "source" not in block:
            source = {"type": "base64", "media_type": block.get("mimeType"), "data": as_text(block.get("data"))}
            return {"type": "image", "source": source}, without(block, "type", "mimeType", "data")
    return block, {}
