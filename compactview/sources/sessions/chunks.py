"""A chunk is one record that holds consecutive lines of one session from one file.

Its envelope is `{"session": id, "version": n, "lines": [[line number, fields, index of its message or null], ...]}`.
Its remainder is a list with the other fields of each line.

A chunk's key is a hash of its split lines, so the way in which a format splits them can never change. What a later
release needs from the remainder is an `Extract`, which the key does not cover. Its fields are a line's fourth item.
"""

from collections.abc import Iterable, Iterator, Sequence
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


class Extract(NamedTuple):
    """What calls are worked out from, beyond what a `SplitLine` provides."""

    # A part of the line's rest, in the same shape. It outlives a purge, so it must hold no conversation text.
    fields: Json
    # The line's message, in place of any that its `SplitLine` has.
    message: Json | None = None


class StoredLine(NamedTuple):
    number: int | None
    fields: Json
    message: Message | None
    extracted: Json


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
        # What the chunk's key is a hash of: the lines and their messages' keys, without anything that was extracted.
        self._hashed_lines: list[bytes] = []
        self._hashed_keys: list[bytes] = []

    def __bool__(self) -> bool:
        return bool(self._lines)

    @property
    def is_full(self) -> bool:
        return len(self._lines) >= CHUNK_LINES or self._size >= CHUNK_BYTES

    def add(self, line: SplitLine, extract: Extract, origin: Origin) -> None:
        hashed = [origin.line, line.fields, len(self._hashed_keys) if line.message else None]
        body = extract.message or line.message
        entry = _entry(origin.line, line.fields, len(self._messages) if body else None, extract.fields)
        # Encoding may refuse the line, so it comes before any change to the chunk.
        hashed_entry, rest = encode_fast(hashed), encode_fast(line.rest)
        encoded_entry = hashed_entry if entry[2:] == hashed[2:] else encode_fast(entry)
        content = encode(line.message) if line.message else b""
        message = self._pool.encoded(line.message, content) if line.message else None
        stored = self._pool.encoded(extract.message, encode(extract.message)) if extract.message else message
        if not self._lines:
            self.origin = origin
        self._lines.append(entry)
        self._encoded_lines.append(encoded_entry)
        self._messages += [stored] if stored else []
        self._hashed_lines.append(hashed_entry)
        self._hashed_keys += [message.key] if message else []
        self._rests.append(rest)
        self._size += len(rest) + len(content)

    def record(self, format: str, version: int, session: str, project: str) -> Record:
        name, lines = encode(session), b",".join(self._encoded_lines)
        hashed = b'{"session":%b,"lines":[%b]}' % (name, b",".join(self._hashed_lines))
        remainder = b"[%b]" % b",".join(self._rests)
        return Record(
            format=format,
            project=project,
            origin=self.origin,
            key=digest(hashed, remainder, *self._hashed_keys),
            envelope={"session": session, "version": version, "lines": self._lines},
            encoded_envelope=b'{"session":%b,"version":%d,"lines":[%b]}' % (name, version, lines),
            messages=tuple(self._messages),
            remainder=remainder,
        )


def session_of(chunk: Record) -> str:
    session: str = chunk.envelope["session"]
    return session


def stored_lines(chunk: Record) -> Iterator[StoredLine]:
    for number, fields, index, *extracted in chunk.envelope["lines"]:
        yield StoredLine(number, fields, None if index is None else chunk.messages[index], dict(*extracted))


def lines_of(chunk: Record) -> Iterator[tuple[int | None, Json, Message | None]]:
    """Yields the number, the fields and the message of each line. The fields include the extracted ones."""
    for number, fields, index, *extracted in chunk.envelope["lines"]:
        yield number, fields | extracted[0] if extracted else fields, None if index is None else chunk.messages[index]


def with_lines(chunk: Record, lines: Iterable[StoredLine], **changes: int) -> Record:
    """Returns the chunk under the same key, with these lines and these changes to its envelope."""
    entries, messages = [], list[Message]()
    for number, fields, message, extracted in lines:
        entries.append(_entry(number, fields, len(messages) if message else None, extracted))
        messages += [message] if message else []
    envelope = chunk.envelope | changes | {"lines": entries}
    return replace(chunk, envelope=envelope, encoded_envelope=encode(envelope), messages=tuple(messages))


def keep_lines(chunk: Record, wanted: Sequence[bool]) -> Record:
    if all(wanted):
        return chunk
    remainder = encode(list(compress(decode(chunk.remainder), wanted)))
    return replace(with_lines(chunk, compress(stored_lines(chunk), wanted)), remainder=remainder)


def _entry(number: int | None, fields: Json, message: int | None, extracted: Json) -> list[Any]:
    return [number, fields, message, extracted] if extracted else [number, fields, message]
