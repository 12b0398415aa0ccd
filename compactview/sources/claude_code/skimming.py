"""Reads only what a person said in a transcript, quickly enough for a hook that the client waits for.

Nearly all lines are tool calls and their results. Those are decoded only as far as is needed to see that they hold no
words and to know their parents. The few lines that are left go through the same replay as an imported transcript.
"""

import codecs
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from compactview.history.calls import Call, Origin
from compactview.history.messages import Message
from compactview.history.records import DEFAULT_PROJECT
from compactview.history.values import BadRecord, Json, decode
from compactview.sources.claude_code import boundaries
from compactview.sources.claude_code.format import ClaudeCode
from compactview.sources.pool import Pool
from compactview.sources.sessions.chunks import Chunk

# Stands for the compaction that is under way, whose boundary the client has not written yet.
_PENDING: Json = {"type": "system", "subtype": "compact_boundary", "uuid": "pending", "parentUuid": None}


class _Block(msgspec.Struct):
    type: str = ""
    id: str = ""
    tool_use_id: str = ""
    content: Any = None


class _Body(msgspec.Struct):
    id: str | None = None
    content: str | list[_Block] = ""


class _Attachment(msgspec.Struct):
    type: str = ""


class _Outline(msgspec.Struct, rename="camel"):
    """The fields that decide whether a line is needed. The decoder skips all others without building them."""

    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    is_sidechain: bool | None = None
    message: _Body | None = None
    attachment: _Attachment | None = None
    compact_metadata: Any = None


_decode_outline = msgspec.json.Decoder(_Outline).decode


def main_thread(transcript: Iterable[bytes]) -> list[Message]:
    """Returns the messages with a person's words and the replies that they answer, from the session's start on.

    Rewound branches and subagents are left out, and so are lines that cannot be read.
    """
    format, chunk = ClaudeCode(), Chunk(Pool(capacity=None))
    for number, line in enumerate([*_Selection(transcript).lines(), _PENDING]):
        with suppress(BadRecord):
            chunk.add(format.split_line(line), format.extract(line), Origin("", number))
    # A resumed session's file holds lines under its earlier ids too, and all of them are one history.
    record = chunk.record(format.name, format.version, "session", DEFAULT_PROJECT)
    builder = format.session_builder([record])
    builder.add([record])
    calls = {call.name: call for call in builder.calls()}
    messages: list[Message] = []
    kept: tuple[Message, ...] = ()
    for call in reversed(list(_compactions(calls))):
        assert call.context and call.boundary
        messages += [message for message in call.context.messages() if message not in kept]
        kept = call.boundary.kept
    return messages


def _compactions(calls: dict[str, Call]) -> Iterator[Call]:
    """Yields the pending compaction, and then the earlier ones that led to it."""
    call = calls.pop(_PENDING["uuid"], None)
    while call:
        if call.boundary and call.boundary.kind == "summary":
            yield call
        call = calls.pop(call.follows, None)


class _Selection:
    """Picks the lines without which the replay would find other words, or another context for them."""

    def __init__(self, transcript: Iterable[bytes]) -> None:
        # Each line that may turn out to be needed. One without a uuid goes by its number.
        self._candidates: list[tuple[str, bytes]] = []
        self._needed: set[str] = set()
        self._parents: dict[str, str | None] = {}
        # A reply is the list of its lines' uuids. These are the latest one, and the latest one that had prose.
        self._reply: list[str] = []
        self._response_id: str | None = None
        self._prose: list[str] = []
        # The latest reply with prose on the way to each line, and the reply that made each tool call.
        self._prose_before: dict[str, list[str]] = {}
        self._callers: dict[str, list[str]] = {}
        self._needed_replies: list[list[str]] = []
        # The next reply shows when a queued message reached the model.
        self._needs_next_reply = False
        # Where the conversation stands at the end of the file.
        self._last = ""
        for number, data in enumerate(transcript):
            data = data.removeprefix(codecs.BOM_UTF8)
            if (outline := _outline_of(data)) and not outline.is_sidechain:
                self._add(outline.uuid or str(number), outline, data)

    def lines(self) -> Iterator[Json]:
        """Yields the needed lines, each with the nearest needed line before it as its parent."""
        self._needed.update([self._last], *self._needed_replies)
        for uuid, data in self._candidates:
            if uuid in self._needed:
                with suppress(ValueError, RecursionError):
                    line = decode(data)
                    line.pop("toolUseResult", None)
                    links = (name for name in ("parentUuid", "logicalParentUuid") if isinstance(line.get(name), str))
                    yield line | {name: self._needed_ancestor(line[name]) for name in links}

    def _needed_ancestor(self, uuid: str | None) -> str | None:
        passed = set()
        while uuid in self._parents and uuid not in self._needed and uuid not in passed:
            passed.add(uuid)
            uuid = self._parents[uuid]
        return uuid

    def _add(self, uuid: str, line: _Outline, data: bytes) -> None:
        self._parents.setdefault(uuid, line.parent_uuid)
        self._prose = self._prose_before.get(line.parent_uuid or "", self._prose)
        if line.type == "assistant" and line.message:
            self._add_to_reply(uuid, line.message)
        elif line.type == "user" and line.message:
            self._add_user_line(uuid, line.message)
        elif line.type == "queue-operation" or (line.attachment and line.attachment.type == "queued_command"):
            self._need_words(uuid)
        elif line.subtype == "compact_boundary":
            self._needed.update([uuid], boundaries.kept_lines(boundaries.normalised(line.compact_metadata), {}))
        self._prose_before[uuid] = self._prose
        if line.message or line.attachment:
            self._last = uuid
        if line.type != "progress":
            self._candidates.append((uuid, data))

    def _add_to_reply(self, uuid: str, body: _Body) -> None:
        if body.id is None or body.id != self._response_id:
            self._reply, self._response_id = [], body.id
            if self._needs_next_reply:
                self._needed.add(uuid)
                self._needs_next_reply = False
        self._reply.append(uuid)
        for block in [_Block("text")] if isinstance(body.content, str) else body.content:
            if block.type == "text":
                self._prose = self._reply
            elif block.id:
                self._callers[block.id] = self._reply

    def _add_user_line(self, uuid: str, body: _Body) -> None:
        blocks = [_Block("text")] if isinstance(body.content, str) else body.content
        if any(block.type != "tool_result" or _holds_words(block) for block in blocks):
            self._need_words(uuid)
            self._needed_replies += (self._callers.get(block.tool_use_id, []) for block in blocks)

    def _need_words(self, uuid: str) -> None:
        self._needed.add(uuid)
        self._needed_replies.append(self._prose)
        self._needs_next_reply = True


def _holds_words(result: _Block) -> bool:
    # Giving the message a key saves hashing it.
    return bool(Message({"role": "user", "content": [msgspec.structs.asdict(result)]}, key=b"unused").typed)


def _outline_of(data: bytes) -> _Outline | None:
    with suppress(ValueError, RecursionError):
        return _decode_outline(data)
    # The client can cut a text within a surrogate pair, which only the standard library reads.
    with suppress(ValueError, RecursionError):
        return msgspec.convert(json.loads(data), _Outline)
    return None
