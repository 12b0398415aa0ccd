"""What the fields of one of pi's entries say about its call."""

import re

from compactview.history.calls import ApiError
from compactview.history.usage import Usage
from compactview.history.values import Json, as_count, as_dict, as_text, canonical, decode_strict, digest
from compactview.sources.sessions.trees import Identity

SESSION_PREFIX = "pi "
STOP_REASONS = {"stop": "end_turn", "toolUse": "tool_use", "length": "max_tokens"}
# OpenClaw writes down what it has sent to a chat as if one of these models had said it.
_NO_MODELS = ("delivery-mirror", "gateway-injected")
# OpenClaw puts this in a failed reply that has no content. No model wrote it.
NO_REPLY = "[assistant turn failed before producing content]"
# Local servers number their responses, so that a short id recurs in other sessions.
_SHORTEST_UNIQUE_ID = 20
_STATUS = re.compile(r"(?:[^\d{]{0,40}\(|HTTP )?([45]\d\d)\b")
_COUNTS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cacheRead",
    "cache_creation_input_tokens": "cacheWrite",
}


def message_of(entry: Json) -> Json:
    return as_dict(entry.get("message"))


def is_reply(entry: Json) -> bool:
    message = message_of(entry)
    is_artifact = message.get("model") in _NO_MODELS or message.get("api") == "openclaw-transcript"
    return message.get("role") == "assistant" and not is_artifact


def response_id(entry: Json) -> str:
    id = as_text(message_of(entry).get("responseId"))
    return id if len(id) >= _SHORTEST_UNIQUE_ID else ""


def stamp(entry: Json) -> str:
    """Returns what tells the entry from others without its id, which pi makes up when it migrates a version 1 file."""
    message = message_of(entry)
    role = "custom" if message.get("role") == "hookMessage" else message.get("role")
    facts = [entry.get("type"), entry.get("timestamp"), message.get("timestamp"), role, message.get("toolCallId")]
    return " ".join(map(str, [*facts, as_dict(message.get("usage")).get("output"), entry.get("targetId")]))


def identity(entry: Json) -> Identity:
    shared = stamp(entry)
    return Identity(response_id(entry) or digest(shared, canonical(entry.get("id"))).hex(), shared)


def usage_of(holder: Json, *, final: bool = True, has_output: bool = True, kind: str = "message") -> Usage | None:
    """Returns None if nothing was counted. `input` leaves out cached tokens, and `output` has the reasoning."""
    stated = as_dict(holder.get("usage"))
    counts: Json = {name: as_count(stated.get(own)) for name, own in _COUNTS.items()}
    if not any(counts.values()):
        return None
    counts["cache_creation"] = {"ephemeral_1h_input_tokens": as_count(stated.get("cacheWrite1h"))}
    return Usage.parse(counts, final=final, has_output=has_output, plain_type=kind)


def output_price(holder: Json) -> float | None:
    """Returns what pi charged for an output token, which is the only hint of the model behind some usage."""
    usage = as_dict(holder.get("usage"))
    cost, tokens = as_dict(usage.get("cost")).get("output"), as_count(usage.get("output"))
    return round(cost / tokens, 12) if isinstance(cost, float) and tokens else None


def error_of(message: Json) -> ApiError:
    """pi keeps only the SDK's message, which is usually the status followed by the response's body."""
    said = as_text(message.get("errorMessage")) or f"The request ended as “{as_text(message.get('stopReason'))}”."
    status, body = _STATUS.match(said), as_dict(decode_strict(said[said.find("{") :]))
    error = as_dict(body.get("error"))
    kind = as_text(error.get("type")) or ("" if status else "connection_error")
    return ApiError(int(status[1]) if status else None, kind, "", as_text(error.get("message")) or said)
