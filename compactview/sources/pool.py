"""Recognises messages and histories that were already read, since every request resends its history."""

import marshal
from typing import Any

from compactview.history.contexts import EMPTY, Context
from compactview.history.messages import Message
from compactview.history.values import BadRecord, Json, TooDeep, digest
from compactview.sources.files.limits import MIB

# Where a `cache_control` mark stood: the message, the block, and the mark itself.
CacheMark = tuple[int, int, object]


class Pool:
    """Returns one object for equal messages. It is emptied when it holds `capacity` bytes, unless that is None."""

    def __init__(self, capacity: int | None = 32 * MIB) -> None:
        self.capacity = capacity
        self.size = 0
        self.bytes_seen = 0
        self._spellings: dict[bytes, tuple[Message, list[tuple[int, object]]]] = {}
        self._messages: dict[bytes, Message] = {}
        self._children: dict[tuple[Context, Message], Context] = {}

    def message(self, body: Json) -> Message:
        """Adds a reply. The next request usually repeats it exactly, and then it need not be hashed again."""
        self._make_room()
        return self._exact(body, _spelling(body))

    def encoded(self, body: Json, data: bytes) -> Message:
        """Adds a message that is already encoded as JSON, and that no request is expected to repeat."""
        self._make_room()
        message = Message(body, digest(data), encoded=data)
        self.size += len(data)
        self.bytes_seen += len(data)
        return self._messages.setdefault(message.key, message)

    def resent(self, body: object) -> tuple[Message, list[tuple[int, object]]]:
        """Returns a request's message without its cache marks, which move from turn to turn, and those marks."""
        spelling = _spelling(body)
        known = self._spellings.get(spelling)
        if known is None:
            if not isinstance(body, dict):
                raise BadRecord("a message is not an object")
            bare, marks = _without_marks(body)
            known = self._spellings[spelling] = self._exact(bare, _spelling(bare) if marks else spelling), marks
            self.size += len(spelling) if marks else 0
        return known

    def context(self, bodies: list[object]) -> tuple[Context, list[CacheMark]]:
        self._make_room()
        context, all_marks = EMPTY, []
        for index, body in enumerate(bodies):
            message, marks = self.resent(body)
            if marks:
                all_marks += [(index, block, mark) for block, mark in marks]
            child = self._children.get((context, message))
            if child is None:
                _validate(message, index)
                child = self._children[context, message] = Context(context, message)
            context = child
        return context, all_marks

    def _exact(self, body: Json, spelling: bytes) -> Message:
        message = self._messages.get(spelling)
        if message is None:
            message = self._messages[spelling] = Message(body)
            self.size += len(spelling)
            self.bytes_seen += len(spelling)
        return message

    def _make_room(self) -> None:
        if self.capacity is not None and self.size > self.capacity:
            self.size = 0
            self._spellings, self._messages, self._children = {}, {}, {}


def _spelling(body: Any) -> bytes:
    """Returns bytes to look a value up by. Marshal tells 1 from true, and is far cheaper than JSON plus a hash."""
    try:
        return marshal.dumps(body, 2)
    except ValueError:
        raise TooDeep from None


def with_marks(context: Context, marks: list[CacheMark]) -> list[Json]:
    bodies = [message.body for message in context.messages()]
    for index, block, mark in marks:
        content = bodies[index].get("content")
        if isinstance(content, list) and block < len(content):
            marked = content[block] | {"cache_control": mark}
            bodies[index] = bodies[index] | {"content": [*content[:block], marked, *content[block + 1 :]]}
    return bodies


def _without_marks(body: Json) -> tuple[Json, list[tuple[int, object]]]:
    content = body.get("content")
    if not isinstance(content, list):
        return body, []
    marks = [(n, b["cache_control"]) for n, b in enumerate(content) if isinstance(b, dict) and "cache_control" in b]
    if not marks:
        return body, []
    bare = list(content)
    for index, _ in marks:
        bare[index] = {name: value for name, value in content[index].items() if name != "cache_control"}
    return body | {"content": bare}, marks


def _validate(message: Message, index: int) -> None:
    if not message.role:
        raise BadRecord(f"message {index + 1} has no role")
    if not isinstance(message.body.get("content"), str | list | None):
        raise BadRecord(f"the content of message {index + 1} is neither text nor a list of blocks")
