"""Lines into archive records, and back."""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

from compactview.history import fast_json
from compactview.history.calls import Origin
from compactview.history.messages import VOICE_KEY, Message
from compactview.history.records import Record
from compactview.history.usage import Usage
from compactview.history.values import BadRecord, Json, as_dict, as_dicts, as_text, digest, encode
from compactview.sources.credentials import scrub
from compactview.sources.files.limits import MIB
from compactview.sources.pool import Pool

FORMAT = "transcript"
SYNTHETIC_MODEL = "<synthetic>"
CHUNK_LINES = 1000
CHUNK_BYTES = 2 * MIB

_BOOKKEEPING = frozenset({"summary", "file-history-snapshot", "queue-operation", "last-prompt", "custom-title"})
_LINK = ("type", "uuid", "parentUuid")
# What analysis reads. All else, such as the side copy of each tool result, is kept only for export.
_ENVELOPE = frozenset(
    {*_LINK, "subtype", "timestamp", "logicalParentUuid", "logical_parent_uuid", "requestId"}
    | {"isSidechain", "agentId", "parent_tool_use_id", "isCompactSummary", "usage", "modelUsage"}
    | {"compactMetadata", "compact_metadata", "microcompactMetadata", "compact_result", "compact_error"}
    | {"local_command_run", "local_command_outcome"}
)
_SIDE_LINK = (*_LINK, "isSidechain", "agentId")
_BOUNDARY = _ENVELOPE | {"version"}
# Of all that is kept only for export, what tells a reader whose line it is.
_BARE = ("sessionId", "session_id", "isMeta", "isSynthetic")
_MACHINE_ORIGINS = ("task-notification", "coordinator", "channel", "peer")


def session_of(line: Json) -> str:
    return as_text(line.get("sessionId") or line.get("session_id"))


def is_line(value: Json) -> bool:
    kind = as_text(value.get("type"))
    if not kind or "request" in value or "response" in value:
        return False
    return bool(session_of(value)) or kind in _BOOKKEEPING or "parentUuid" in value


def content_blocks(line: Json) -> Iterator[Json]:
    """The blocks of the line's message, or of a prompt that was queued."""
    yield from as_dicts(as_dict(line.get("message")).get("content"))
    yield from as_dicts(as_dict(line.get("attachment")).get("prompt"))


class Chunk:
    """Consecutive lines of one file and one session. It ends at the same lines whenever the file is read."""

    def __init__(self, pool: Pool, session: str = "") -> None:
        self.session = session
        self.size = 0
        self._pool = pool
        self._origin = Origin("", None)
        self._lines: list[list[Any]] = []
        self._encoded_lines: list[bytes] = []
        self._rests: list[bytes] = []
        self._messages: list[Message] = []

    def __bool__(self) -> bool:
        return bool(self._lines)

    @property
    def is_full(self) -> bool:
        return len(self._lines) >= CHUNK_LINES or self.size >= CHUNK_BYTES

    def add(self, line: Json, origin: Origin) -> None:
        kind = line.get("type")
        names = _envelope_names(line)
        rest = line.copy()
        fields = {name: rest.pop(name) for name in line if name in names}
        body = None
        if kind in ("user", "assistant"):
            fields["message"], body = _split_message(rest.pop("message", None), line)
        elif kind == "attachment" and isinstance(line.get("attachment"), dict):
            body = _attachment(rest, line)
        elif kind == "system":
            # A failed request is written down with its response's headers.
            rest |= {name: scrub(rest[name]) for name in ("error", "cause") if name in rest}
            if line.get("subtype") == "local_command":
                body = {"role": "user", "content": as_text(line.get("content")), VOICE_KEY: "notice"}
        entry = [origin.line, fields, len(self._messages) if body else None]
        encoded_entry = fast_json.dumps(entry)
        encoded, content = fast_json.dumps(rest), encode(body) if body else b""
        message = self._pool.encoded(body, content) if body else None
        self._origin = self._origin if self._lines else origin
        self._lines.append(entry)
        self._encoded_lines.append(encoded_entry)
        self._rests.append(encoded)
        self.size += len(encoded) + len(content)
        if message:
            self._messages.append(message)

    def record(self, project: str) -> Record:
        envelope = b'{"session":%b,"lines":[%b]}' % (encode(self.session), b",".join(self._encoded_lines))
        remainder = b"[%b]" % b",".join(self._rests)
        return Record(
            format=FORMAT,
            project=project,
            origin=self._origin,
            key=digest(envelope, remainder, *(message.key for message in self._messages)),
            envelope={"session": self.session, "lines": self._lines},
            encoded_envelope=envelope,
            messages=tuple(self._messages),
            remainder=remainder,
        )


def _envelope_names(line: Json) -> Container[str]:
    if line.get("type") == "progress":
        return _SIDE_LINK if line.get("isSidechain") else _LINK
    return _BOUNDARY if line.get("subtype") == "compact_boundary" else _ENVELOPE


def _by_machine(line: Json) -> bool:
    # A subagent's prompt is written by the agent above it.
    marked = any(map(line.get, ("isMeta", "isSynthetic", "isSidechain", "parent_tool_use_id")))
    return marked or as_dict(line.get("origin")).get("kind") in _MACHINE_ORIGINS


def _split_message(message: object, line: Json) -> tuple[Json, Json]:
    if not isinstance(message, dict) or not isinstance(message.get("content"), str | list):
        raise BadRecord("this line's message has no content")
    if isinstance(message.get("usage"), dict):
        Usage.parse(message["usage"])
    body = {"role": line["type"], "content": message["content"]}
    if line["type"] == "user":
        if line.get("isCompactSummary"):
            body[VOICE_KEY] = "summary"
        elif _by_machine(line):
            body[VOICE_KEY] = "notice"
    return {name: value for name, value in message.items() if name != "content"}, body


def _attachment(rest: Json, line: Json) -> Json:
    attachment = rest["attachment"]
    prompt = attachment.get("prompt")
    if attachment.get("type") == "queued_command" and isinstance(prompt, str | list):
        # What arrived while the agent was working: mostly a person's words.
        voice = {VOICE_KEY: "notice"} if _by_machine(line) or _by_machine(attachment) else {}
        return {"role": "user", "content": prompt} | voice
    return {
        "role": "user",
        "content": [{"type": "attachment", "attachment": rest.pop("attachment")}],
        VOICE_KEY: "notice",
    }


def restore(record: Record) -> Iterator[tuple[int | None, Json]]:
    for (number, fields, index), rest in zip(record.envelope["lines"], json.loads(record.remainder), strict=True):
        line = fields | rest
        if "message" in fields:
            line["message"] = fields["message"] | {"content": record.messages[index].body["content"]}
        elif index is not None and fields["type"] == "attachment" and "attachment" not in rest:
            line["attachment"] = _as_attachment(record.messages[index])
        elif index is not None and fields["type"] == "system":
            line.setdefault("content", record.messages[index].text)
        yield number, line


def _as_attachment(message: Message) -> object:
    if message.blocks and "attachment" in message.blocks[0]:
        return message.blocks[0]["attachment"]
    return {"type": "queued_command", "prompt": message.body["content"], "isMeta": VOICE_KEY in message.body}


def bare_remainder(record: Record) -> bytes:
    """Without the side copies of prompts and results."""
    rests = json.loads(record.remainder)
    return encode(
        [{n: rest[n] for n in _BARE if n in rest} | ({"isMeta": True} if _by_machine(rest) else {}) for rest in rests]
    )


def only(record: Record, wanted: Sequence[bool]) -> Record:
    """The chunk with those of its lines."""
    if all(wanted):
        return record
    lines, messages = [], list[Message]()
    for number, fields, index in compress(record.envelope["lines"], wanted):
        lines.append([number, fields, None if index is None else len(messages)])
        messages += [] if index is None else [record.messages[index]]
    envelope = record.envelope | {"lines": lines}
    remainder = encode(list(compress(json.loads(record.remainder), wanted)))
    return replace(
        record, envelope=envelope, encoded_envelope=encode(envelope), messages=tuple(messages), remainder=remainder
    )


def ties(record: Record) -> set[tuple[str, str]]:
    """What a chunk shares with its session's other chunks, with forks of that session, and with API traffic."""
    found = {("session", record.envelope["session"])}
    for _, fields, _ in record.envelope["lines"]:
        if fields["type"] == "assistant" and fields["message"].get("model") != SYNTHETIC_MODEL:
            found.add(("call", as_text(fields["message"].get("id"))))
        elif fields.get("isCompactSummary") or fields.get("subtype") == "compact_boundary":
            found.add(("line", as_text(fields.get("uuid"))))
    return {tie for tie in found if tie[1]}
