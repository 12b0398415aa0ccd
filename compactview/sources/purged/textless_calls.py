"""Calls without their text, as JSON and back. Only what is named here outlives a purge."""

import re
from dataclasses import asdict
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from compactview.history.calls import Boundary, Call
from compactview.history.contexts import EMPTY, Context
from compactview.history.messages import MISSING_TEXT, PLACEHOLDER_KEY, Message
from compactview.history.records import Record
from compactview.history.usage import Usage
from compactview.history.values import Json, as_count, as_dict, as_text
from compactview.sources.purged.placeholders import placeholder
from compactview.sources.times import parse_time

_PLAIN = (
    *("name", "duration_ms", "label", "user", "tags", "model", "response_id", "finished"),
    *("sessions", "agent", "follows", "complete", "writes_summary"),
)
# Purge records of version 1 may lack these.
_OPTIONAL = ("started_by", "unrecorded_subagents", "client", "is_abridged")
_OPTIONAL_BOUNDARY = ("is_in_unlisted_usage", "edited", "has_own_prompt")
_PLAIN_BOUNDARY = ("kind", "trigger", "tokens", "unresolved", "records_attachments", "writer")
# The price depends on the region.
_REGION = re.compile(r"/locations/[^?#]*")
_PURGED_INSTRUCTIONS = "[Purged]"


_adapter = cache(TypeAdapter)


def conforming(value: object, kind: Any) -> Any:
    """Returns JSON as the type that it was written from. Raises ValueError if it does not fit."""
    return _adapter(kind).validate_python(value)


class Writer:
    """Writes calls as JSON. Each message and each node of a history is listed once, and referred to by its index."""

    def __init__(self) -> None:
        self.messages: list[Json] = []
        self.nodes: list[tuple[int, int]] = []
        self._messages: dict[Message, int] = {}
        self._nodes: dict[Context, int] = {EMPTY: 0}

    def call(self, call: Call) -> Json:
        region = _REGION.search(call.url)
        return {name: getattr(call, name) for name in (*_PLAIN, *_OPTIONAL)} | {
            "origin": call.origin,
            "started_at": call.started_at and call.started_at.isoformat(),
            "url": region[0] if region else "",
            "request": call.request_meaning.hex(),
            "context": self._context(call.context),
            "preamble": call.preamble and (call.preamble.key.hex(), call.preamble.size),
            "parameters": _parameters(call),
            "reply": call.reply and self._message(call.reply),
            "trailing": [self._message(message) for message in call.trailing],
            "response": _response(call),
            "usage": call.usage and asdict(call.usage),
            "error": call.error and call.error._replace(message=""),
            "boundary": call.boundary and self._boundary(call.boundary),
        }

    def _boundary(self, boundary: Boundary) -> Json:
        return {name: getattr(boundary, name) for name in (*_PLAIN_BOUNDARY, *_OPTIONAL_BOUNDARY)} | {
            "instructions": boundary.instructions and _PURGED_INSTRUCTIONS,
            "after": self._context(boundary.after),
            "kept": [self._message(message) for message in boundary.kept],
            "cleared": sorted(boundary.cleared),
        }

    def _message(self, message: Message) -> int:
        if message not in self._messages:
            self._messages[message] = len(self.messages)
            self.messages.append({"role": message.role, "content": placeholder(message).blocks})
        return self._messages[message]

    def _context(self, context: Context | None) -> int | None:
        if context is None:
            return None
        unwritten, node = [], context
        while node not in self._nodes:
            unwritten.append(node)
            node = node.parent
        for node in reversed(unwritten):
            self.nodes.append((self._nodes[node.parent], self._message(node.message)))
            self._nodes[node] = len(self.nodes)
        return self._nodes[context]


def _parameters(call: Call) -> Json:
    if not call.parameters:
        return {}
    kept: Json = {
        "model": as_text(call.parameters.get("model")),
        "thread": {"previous_message_id": call.thread_parent},
        "context_management": {"edits": [_edit(edit) for edit in call.edits]},
    }
    if (settings := call.parameters.get("compaction")) is not None:
        kept["compaction"] = _instructions(as_dict(settings))
    return kept


def _edit(edit: Json) -> Json:
    trigger = {"trigger": {"value": as_count(as_dict(edit["trigger"]).get("value"))}} if edit.get("trigger") else {}
    return {name: edit[name] for name in ("type", "exclude_tools") if name in edit} | trigger | _instructions(edit)


def _instructions(settings: Json) -> Json:
    """Keeps the fact that there were instructions, or a page would say that the default ones were used."""
    return {"instructions": _PURGED_INSTRUCTIONS} if settings.get("instructions") else {}


def _response(call: Call) -> Json:
    edits = [{name: as_count(count) for name, count in edit.items()} for edit in call.applied_edits]
    return {
        "stop_reason": call.stop_reason,
        "stop_details": {"category": as_text(as_dict(call.response.get("stop_details")).get("category"))},
        "context_management": {"applied_edits": edits},
    }


def calls(record: Record) -> list[Call]:
    messages = [Message(conforming(body, Json)) for body in record.envelope["messages"]]
    contexts = [EMPTY]
    for parent, message in record.envelope["nodes"]:
        contexts.append(Context(contexts[parent], messages[message]))
    return [_call(record, value, messages, contexts) for value in record.envelope["calls"]]


def _call(record: Record, value: Json, messages: list[Message], contexts: list[Context]) -> Call:
    call = Call(
        **_fields(value, Call, (*_PLAIN, "origin", "url", "parameters", "response", "error")),
        **_fields(value, Call, tuple(name for name in _OPTIONAL if name in value)),
        project=record.project,
        records=(record.sequence,),
        started_at=parse_time(value["started_at"]),
        original_request_meaning=bytes.fromhex(value["request"]),
        context=None if value["context"] is None else contexts[value["context"]],
        preamble=_preamble(*value["preamble"]) if value["preamble"] else None,
        reply=None if value["reply"] is None else messages[value["reply"]],
        trailing=tuple(messages[index] for index in value.get("trailing", ())),
        usage=conforming(value["usage"], Usage | None),
    )
    call.user = record.user or call.user
    call.reconstructed = call.names_parent = bool(call.sessions)
    if boundary := value["boundary"]:
        call.boundary = Boundary(
            **_fields(boundary, Boundary, (*_PLAIN_BOUNDARY, "instructions", "cleared")),
            **_fields(boundary, Boundary, tuple(name for name in _OPTIONAL_BOUNDARY if name in boundary)),
            after=None if boundary["after"] is None else contexts[boundary["after"]],
            kept=tuple(messages[index] for index in boundary["kept"]),
        )
    return call


def _fields(value: Json, kind: type, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: conforming(value[name], kind.__annotations__[name]) for name in names}


def _preamble(key: str, size: int) -> Message:
    return Message(
        {"content": [{"type": "text", "text": MISSING_TEXT, PLACEHOLDER_KEY: {"size": size}}]}, bytes.fromhex(key)
    )
