"""The list of messages that a call sent.

Each request repeats the one before, so lists share their common beginning. Otherwise memory would grow with the square
of a conversation's length.
"""

from collections.abc import Iterable, Iterator

from compactview.history.messages import Message
from compactview.history.values import Json, digest


class Context:
    """A list of messages, held as its last message and the list before that. `EMPTY` is the root."""

    __slots__ = ("_key", "_meaning", "block", "length", "message", "parent")

    def __init__(self, parent: "Context | None", message: Message, key: bytes | None = None) -> None:
        self.parent: Context = self if parent is None else parent
        self.message = message
        self.length: int = 0 if parent is None else parent.length + 1
        self._key = key
        self._meaning = b"" if parent is None else None
        # The last compaction block that holds a summary.
        self.block: Json | None = None if parent is None else parent.block
        for block in message.compaction_blocks:
            if block.get("content"):
                self.block = block

    def extended(self, messages: Iterable[Message]) -> "Context":
        context = self
        for message in messages:
            context = Context(context, message)
        return context

    def backwards(self) -> Iterator["Context"]:
        context = self
        while context.length:
            yield context
            context = context.parent

    def messages(self) -> list[Message]:
        return [context.message for context in self.backwards()][::-1]

    @property
    def key(self) -> bytes:
        if self._key is None:
            for context in self._lacking("_key"):
                context._key = digest(context.parent.key, context.message.key)
        return self._key or b""

    @property
    def meaning(self) -> bytes:
        if self._meaning is None:
            for context in self._lacking("_meaning"):
                context._meaning = digest(context.parent.meaning, context.message.meaning)
        return self._meaning or b""

    def _lacking(self, slot: str) -> list["Context"]:
        """Returns this context and its ancestors that lack the hash, oldest first. Recursion would exceed the stack."""
        lacking = []
        context = self
        while getattr(context, slot) is None:
            lacking.append(context)
            context = context.parent
        return lacking[::-1]


EMPTY = Context(None, Message({}), b"")
