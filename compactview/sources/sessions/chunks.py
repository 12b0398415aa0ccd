"""A chunk is one record that holds consecutive lines of one session from one file.

Its envelope is `{"session": id, "lines": [[line number, fields, index of its message or null], ...]}`. Its remainder
is a list with the other fields of each line.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

from compactview.history.calls import Origin
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.history.values import Json, decode, digest, encode, encode_fast
from compactview.sources.files.limits import MIB
from compactview.sources.pool import Pool

CHUNK_LINES = 1000
CHUNK_BYTES = 2 * MIB


class SplitLine(NamedTuple):
    # What calls are worked out from. It must hold no conversation text, since a purge leaves it in place.
    fields: Json
    # The line's content as a Messages API message, if it has any.
    message: Json | None
    # Everything else, which only an export reads.
    rest: Json


class Chunk:
    """A chunk that is being filled. It ends at the same line whenever the file is read from its start."""

    def __init__(self, pool: Pool) -> None:
        self.origin = Origin("", None)
        self._pool = pool
        self._size = 0
        self._lines: list[list[Any]] = []
        self._encoded_lines: list[bytes] = []
        self._rests: list[bytes] = []
        self._messages: list[Message] = []

    def __bool__(self) -> bool:
        return bool(self._lines)

    @property
    def is_full(self) -> bool:
        return len(self._lines) >= CHUNK_LINES or self._size >= CHUNK_BYTES

    def add(self, line: SplitLine, origin: Origin) -> None:
        entry = [origin.line, line.fields, len(self._messages) if line.message else None]
        # Encoding may refuse the line, so it comes before any change to the chunk.
        encoded_entry, rest = encode_fast(entry), encode_fast(line.rest)
        content = encode(line.message) if line.message else b""
        if line.message:
            self._messages.append(self._pool.encoded(line.message, content))
        if not self._lines:
            self.origin = origin
        self._lines.append(entry)
        self._encoded_lines.append(encoded_entry)
        self._rests.append(rest)
        self._size += len(rest) + len(content)

    def record(self, format: str, session: str, project: str) -> Record:
        envelope = b'{"session":%b,"lines":[%b]}' % (encode(session), b",".join(self._encoded_lines))
        remainder = b"[%b]" % b",".join(self._rests)
        return Record(
            format=format,
            project=project,
            origin=self.origin,
            key=digest(envelope, remainder, *(message.key for message in self._messages)),
            envelope={"session": session, "lines": self._lines},
            encoded_envelope=envelope,
            messages=tuple(self._messages),
            remainder=remainder,
        )


def session_of(chunk: Record) -> str:
    session: str = chunk.envelope["session"]
    return session


def lines_of(chunk: Record) -> Iterator[tuple[int | None, Json, Message | None]]:
    """Yields the number, the fields and the message of each line."""
    for number, fields, index in chunk.envelope["lines"]:
        yield number, fields, None if index is None else chunk.messages[index]


def keep_lines(chunk: Record, wanted: Sequence[bool]) -> Record:
    if all(wanted):
        return chunk
    lines, messages = [], list[Message]()
    for number, fields, message in compress(lines_of(chunk), wanted):
        lines.append([number, fields, len(messages) if message else None])
        messages += [message] if message else []
    envelope = chunk.envelope | {"lines": lines}
    remainder = encode(list(compress(decode(chunk.remainder), wanted)))
    return replace(
        chunk, envelope=envelope, encoded_envelope=encode(envelope), messages=tuple(messages), remainder=remainder
    )
