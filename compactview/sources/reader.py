"""Reads one file, telling its format from its content."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, TextIO

from compactview.history.annotations import Annotation
from compactview.history.calls import Origin
from compactview.history.messages import PURGED_KEY
from compactview.history.records import MAX_PROJECT_NAME, Problem, Record
from compactview.history.text import one_line
from compactview.history.values import BadRecord, Json, as_text
from compactview.sources.claude_code import chunks
from compactview.sources.claude_code.reading import Collector
from compactview.sources.exports import annotations, export
from compactview.sources.files import following
from compactview.sources.files.following import Position
from compactview.sources.files.json_values import Scanner, Unreadable, Value
from compactview.sources.files.limits import (
    MAX_CASSETTE,
    MAX_NOISE_LINES,
    MAX_PROBLEMS_PER_FILE,
    MAX_RECORD,
    MIB,
    BadFile,
)
from compactview.sources.files.streams import Counted, open_text
from compactview.sources.messages_api import cassette, event_stream, exchange, har, wrappers
from compactview.sources.pool import Pool
from compactview.sources.purged import purges

NOT_A_LOG = (
    "not a log. Accepted, plain or gzipped: an exchange log (JSON Lines or a JSON array), a HAR file, a VCR cassette, "
    "a request, response, event stream or messages array, a Claude Code transcript, an Agent SDK stream, "
    "or a compactview export"
)
ANNOTATIONS_NEED_FILE = "marks, mutes, pins and trials are restored only from a file"
PURGE_NEEDS_ADMIN = (
    "this line records a purge or holds a purged message, so only an admin of the project can import it, "
    "by an upload or with `compactview import` on the server"
)
_LINE_FORMATS = ("exchange log", "wrapped bodies", "bare body", "transcript", "SDK stream")
_STREAM_START = re.compile(
    r'^(?<!message_start\n)(?=event: ?message_start|data: ?\{ ?"type": ?"message_start")', re.MULTILINE
)


class Reader:
    """Iterating yields the records and never raises on bad input: that ends up in `problems`.

    The source stands at `start`, and is read up to the offset `end`. If it is `growing`, a half-written end is no
    problem. Unless it `may_purge`, whatever a purge left in an export is a problem too.
    """

    def __init__(
        self,
        source: IO[bytes],
        name: str,
        *,
        pool: Pool | None = None,
        project: str = "",
        user: str = "",
        homes: dict[str, str] | None = None,
        start: Position | None = None,
        end: int | None = None,
        growing: bool = False,
        may_purge: bool = True,
    ) -> None:
        self._start = start = start or Position()
        self.name = name
        self.format = start.format
        self.problems: list[Problem] = []
        self.annotations: list[Annotation] = []
        self.passed_over = 0
        self.pool = pool or Pool()
        self._source = Counted(source, None if end is None else end - start.offset)
        self._growing = growing
        self._may_purge = may_purge
        self._torn = False
        # Set once every line has been read, if each of them stood alone.
        self._next_line: int | None = None
        self._by_line = True
        self._project, self._user = project, user
        self._marker: tuple[export.Marker, int] | None = None
        self._problem_count = 0
        self._noise = 0
        self._homes = {} if homes is None else homes
        for session, home in start.homes.items():
            self._homes.setdefault(session, home)
        self._sessions = set(start.homes)
        # A transcript can open with bookkeeping lines, which do not yet say what project it belongs to.
        self._begun = bool(start.offset)
        self._transcript = Collector(self.pool, self._homes, start.session)

    @property
    def bytes_read(self) -> int:
        return self._start.offset + self._source.count

    @property
    def is_log(self) -> bool:
        return bool(self.format)

    @property
    def _only_bookkeeping(self) -> bool:
        return self.format in ("transcript", "SDK stream") and not self._begun

    def position(self, file: IO[bytes]) -> Position:
        """Where a later reading of the file can go on, once this one has ended."""
        homes = {session: self._homes[session] for session in self._sessions if session in self._homes}
        if self._next_line is None or self.format not in _LINE_FORMATS or self._only_bookkeeping:
            return Position(homes=homes)
        offset, line = following.settled(file, self.bytes_read, self._next_line, torn=self._torn)
        return Position(offset, line, following.seal(file, offset), self.format, self._transcript.session, homes)

    def __iter__(self) -> Iterator[Record]:
        refusal = ""
        try:
            yield from self._records()
        except BadFile as error:
            refusal = str(error)
        except UnicodeError as error:
            refusal = f"its text cannot be decoded: {error}"
        if not (self._growing and self._only_bookkeeping):
            yield from map(self._labelled, self._transcript.flush())
        if self._growing and not self.is_log and not refusal and not self._problem_count:
            return
        if self._source.damaged:
            refusal = "the gzip data is damaged or cut short; what came before that was read"
        if not self.is_log and not refusal and self._noise == self._problem_count:
            self.problems = [Problem(self.name, None, NOT_A_LOG)]
            return
        self.format = self.format or "unknown"
        if (unlisted := self._problem_count - len(self.problems)) > 0:
            self.problems.append(Problem(self.name, None, f"{unlisted:,} more lines could not be read"))
        if refusal:
            self.problems.append(Problem(self.name, None, one_line(refusal, 400)))

    def _records(self) -> Iterator[Record]:
        text, head = open_text(self._source, resumed=bool(self._start.offset))
        if cassette.is_cassette(head):
            self.format = "VCR cassette"
            yield from self._object(cassette.parse(text.read(MAX_CASSETTE + 1)), None)
        elif event_stream.is_stream(head) and '"message_start"' in head:
            yield from self._streams(text)
        else:
            scanner = Scanner(text, self._start.line)
            yield from self._values(scanner)
            if self._by_line and scanner.by_line and self._source.plain and self._marker is None:
                self._next_line = scanner.line

    def _streams(self, text: TextIO) -> Iterator[Record]:
        whole = text.read(MAX_RECORD + 1)
        if len(whole) > MAX_RECORD:
            raise BadFile(f"an event stream may hold at most {MAX_RECORD // MIB} MiB")
        for stream in _STREAM_START.split(whole):
            if '"message_start"' in stream:
                yield from self._exchange("event stream", None, partial(dict, response=stream))

    def _values(self, values: Iterable[Value | Unreadable]) -> Iterator[Record]:
        # Bare events and bare messages mean something only together.
        run: list[Value] = []
        for value in values:
            if isinstance(value, Unreadable):
                self._torn = value.torn
                if not (self._growing and value.torn and (self.is_log or not value.noise)):
                    self._problem(value.line, value.cause, noise=value.noise)
            elif chunks.is_line(value.data) or (self._transcript.session and _is_bookkeeping(value.data)):
                if run:
                    yield from self._run(run)
                    run = []
                yield from self._transcript_line(value)
            elif run and _continues(run[0].data, value):
                run.append(value)
            else:
                yield from self._run(run)
                run = [value] if _is_event(value.data) or _is_message(value.data) else []
                if not run:
                    yield from self._object(value.data, value.line)
            if self._noise >= MAX_NOISE_LINES and not self.is_log and not run:
                return
        yield from self._run(run)

    def _transcript_line(self, value: Value) -> Iterator[Record]:
        self.format = self.format or ("SDK stream" if "session_id" in value.data else "transcript")
        origin = self._origin(value.line)
        yield from map(self._labelled, self._transcript.before(value.data, origin))
        self._sessions.add(self._transcript.session)
        self._begun = self._begun or "cwd" in value.data or "message" in value.data
        try:
            self._refuse_placeholders(chunks.content_blocks(value.data))
            self._transcript.add(value.data, origin)
        except BadRecord as error:
            self._problem(value.line, str(error))

    def _run(self, run: list[Value]) -> Iterator[Record]:
        parts = [value.data for value in run]
        self._by_line = self._by_line and not parts
        if parts and _is_event(parts[0]):
            yield from self._exchange("event stream", run[0].line, lambda: {"response": event_stream.as_stream(parts)})
        elif parts:
            yield from self._exchange("messages array", run[0].line, lambda: {"request": {"messages": parts}})

    def _object(self, value: Json, line: int | None) -> Iterator[Record]:
        if export.MARKER in value and line:
            yield from map(self._labelled, self._transcript.flush())
            self.format = "export"
            self._marker = export.Marker.parse(value), line + 1
        elif purges.MARKER in value:
            self.format = self.format or "export"
            try:
                if not self._may_purge:
                    raise BadRecord(PURGE_NEEDS_ADMIN)
                yield self._labelled(purges.read(value, self._origin(line)))
            except BadRecord as error:
                self._problem(line, str(error))
        elif annotations.MARKER in value:
            self.format = self.format or "export"
            try:
                self.annotations.append(annotations.parse(value, self._project))
            except BadRecord as error:
                self._problem(line, str(error))
        elif (entries := har.entries(value)) is not None:
            self.format = "HAR"
            for number, entry in enumerate(entries, 1):
                yield from self._exchange("HAR", None, partial(har.exchange, entry), f"entry {number}: ")
        elif (interactions := cassette.interactions(value)) is not None:
            self.format = "VCR cassette"
            for number, entry in enumerate(interactions, 1):
                yield from self._exchange(self.format, None, partial(cassette.exchange, entry), f"entry {number}: ")
        elif (record := exchange.recognise(value)) is not None:
            wrapped = wrappers.is_wrapped(record.get("request"))
            kind = "wrapped bodies" if wrapped else "exchange log" if record is value else "bare body"
            yield from self._exchange(kind, line, lambda: record)
        else:
            self._problem(line, "this object has neither a request nor a response", noise=True)

    def _exchange(self, kind: str, line: int | None, convert: Callable[[], Json], place: str = "") -> Iterator[Record]:
        self.format = self.format or kind
        try:
            record = exchange.read(convert(), self._origin(line), self.pool)
            self._refuse_placeholders(_blocks_in(record) if record else ())
        except BadRecord as error:
            self._problem(line, f"{place}{error}")
            return
        if record is None:
            self.passed_over += 1
        else:
            yield self._labelled(record)

    def _refuse_placeholders(self, blocks: Iterable[Json]) -> None:
        """The analysis takes a placeholder for the message whose hash it carries, so one could hide another's text."""
        if not self._may_purge and any(PURGED_KEY in block for block in blocks):
            raise BadRecord(PURGE_NEEDS_ADMIN)

    def _origin(self, line: int | None) -> Origin:
        if self._marker is None or line is None:
            return Origin(self.name, line)
        marker, marked_line = self._marker
        return Origin(marker.file or self.name, marker.line and marker.line + line - marked_line)

    def _labelled(self, record: Record) -> Record:
        marker = self._marker[0] if self._marker else export.Marker("", "", "", None)
        record.project = one_line(self._project or marker.project or record.project, MAX_PROJECT_NAME)
        record.user = self._user or marker.user
        return record

    def _problem(self, line: int | None, cause: str, *, noise: bool = False) -> None:
        self._problem_count += 1
        self._noise += noise
        if len(self.problems) < MAX_PROBLEMS_PER_FILE:
            self.problems.append(Problem(self.name, line, one_line(cause, 400)))


def _blocks_in(record: Record) -> Iterator[Json]:
    history = record.context.messages() if record.context else []
    for message in (*history, *record.messages):
        yield from message.blocks


def _is_bookkeeping(value: Json) -> bool:
    """Clients add new kinds of line all the time."""
    return isinstance(value.get("type"), str) and exchange.recognise(value) is None


def _is_event(value: Json) -> bool:
    return value.get("type") == "message_start"


def _is_message(value: Json) -> bool:
    return isinstance(value.get("role"), str) and "content" in value and exchange.recognise(value) is None


def _continues(first: Json, value: Value) -> bool:
    if _is_event(first):
        return not _is_event(value.data) and as_text(value.data.get("type")) in (event_stream.EVENT_TYPES | {"error"})
    # A saved history may hold whole responses among its messages.
    return not value.new_array and isinstance(value.data.get("role"), str) and "content" in value.data
