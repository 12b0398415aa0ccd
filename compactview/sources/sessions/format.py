"""The base class for formats of sessions. It does the chunking, resuming, export and purging for them."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from compactview.history.messages import Message, blocks_of
from compactview.history.records import DEFAULT_PROJECT, Record
from compactview.history.values import Json, decode, encode
from compactview.sources.files.json_values import Value
from compactview.sources.interface import CallBuilder, Parser, RecordFormat
from compactview.sources.reading import Reading
from compactview.sources.sessions import chunks
from compactview.sources.sessions.chunks import Chunk, Extract, SplitLine, StoredLine
from compactview.sources.sessions.grouping import SessionBuilder, SessionGroups

# The kind of link key that stands for a line's id, time and content. An id alone may be one that a relay gives to all.
COPIED_LINE = "copied line"


class SessionFormat(RecordFormat):
    unit = "line"
    # False if only a header line names the session. Then start each session's id with the format's name, so that
    # `is_line` can tell from the current session whether a line is this format's.
    lines_name_session = True
    # Raise it, and the analysis version, whenever `extract` changes. Stored chunks are then extracted from again.
    version = 0

    @abstractmethod
    def is_line(self, line: Json, session: str) -> bool:
        """Whether the object is one of this format's lines. `session` is that of the line before, if any."""

    @abstractmethod
    def label(self, line: Json) -> str:
        """Returns what to tell users that a file is, given its first line."""

    @abstractmethod
    def named_session(self, line: Json) -> str:
        """Returns the session that the line names. A line that names none belongs to that of the line before."""

    @abstractmethod
    def named_project(self, line: Json, file: str) -> str:
        """Returns the project that the line suggests, if any. The first suggestion holds for the whole session."""

    def project_of(self, first_chunk: Record) -> str:
        """Returns a better name than `named_project` gave, if the lines after that one show any."""
        return ""

    def is_preliminary(self, line: Json) -> bool:
        """Whether the line may come before any that names a project. A growing file waits for one that may not."""
        return False

    @abstractmethod
    def split_line(self, line: Json) -> SplitLine:
        """Separates the line's message from its other fields.

        Once a format is released this must not change, since the keys of its records depend on it.
        """

    def extract(self, line: Json) -> Extract:
        """Returns what else the analysis needs of the line. It must not raise: the line may be stored already."""
        return Extract({})

    @abstractmethod
    def join_line(self, fields: Json, message: Message | None, rest: Json) -> Json:
        """Undoes `split_line`. After a purge, the message is a placeholder and the rest is `rest_without_text`."""

    def is_side_copy(self, fields: Json) -> bool:
        """Whether the message of such a line need not be part of any history."""
        return False

    def rest_without_text(self, rest: Json) -> Json:
        """Returns what may stay of a line's rest once any text of its session has been purged."""
        return {}

    @abstractmethod
    def line_id(self, session: str, number: int | None, fields: Json) -> str:
        """Returns an id that no line of another session has, unless that line is a copy of this one."""

    def line_link_keys(self, fields: Json) -> Iterable[tuple[str, str]]:
        """Returns what the line may share with other sessions and with API traffic. See `link_keys`."""
        return ()

    @abstractmethod
    def session_builder(self, first_chunks: Sequence[Record]) -> SessionBuilder:
        """Returns a builder for the sessions of these chunks, which will be passed to its `add` next."""

    # The methods of `RecordFormat`, in terms of those above.

    def parser(self, reading: Reading) -> Parser:
        return SessionParser(reading, self)

    def call_builder(self) -> CallBuilder:
        return SessionGroups(self._fork_keys, self.session_builder)

    def _fork_keys(self, record: Record) -> set[tuple[str, str]]:
        """A response id links two sessions only if the content matches too, since a relay may repeat ids."""
        keys = {("session", self.session(record))}
        for _, fields, message in chunks.lines_of(record):
            content = message.key.hex() if message else ""
            keys |= {(kind, id + content if kind == "call" else id) for kind, id in self.line_link_keys(fields) if id}
        return keys

    def restore(self, record: Record) -> Iterator[tuple[int | None, Json]]:
        for line, rest in zip(chunks.stored_lines(record), decode(record.remainder), strict=True):
            # After a purge, the extracted fields are all that is left of some of the rest.
            left = {name: value for name, value in line.extracted.items() if name not in rest}
            yield line.number, self.join_line(line.fields, line.message, rest | left)

    def is_outdated(self, record: Record) -> bool:
        return bool(record.envelope.get("version", 0) < self.version)

    def upgraded(self, record: Record) -> Record:
        def extracted_again(stored: StoredLine, line: Json) -> StoredLine:
            fields, body = self.extract(line)
            is_purged = stored.message is not None and stored.message.is_missing
            message = Message(body) if body and not is_purged else stored.message
            return stored._replace(message=message, extracted=fields)

        whole = (line for _, line in self.restore(record))
        return chunks.with_lines(record, map(extracted_again, chunks.stored_lines(record), whole), version=self.version)

    def side_copies(self, record: Record) -> list[Message]:
        return [message for _, fields, message in chunks.lines_of(record) if message and self.is_side_copy(fields)]

    def link_keys(self, record: Record) -> set[tuple[str, str]]:
        keys, has_reply = {("session", self.session(record))}, False
        for _, fields, message in chunks.lines_of(record):
            for kind, id in self.line_link_keys(fields):
                if id:
                    keys.add((kind, id))
                # A copy starts at the session's beginning or at a summary, so the other replies need no such key.
                if id and message and not (has_reply and kind == "call"):
                    keys.add((COPIED_LINE, f"{id} {fields.get('timestamp')} {message.key.hex()}"))
                    has_reply = has_reply or kind == "call"
        return keys

    def count(self, record: Record) -> int:
        return len(record.envelope["lines"])

    def session(self, record: Record) -> str:
        return chunks.session_of(record)

    def exported_session(self, record: Record) -> str:
        return "" if self.lines_name_session else self.session(record)

    def line_ids(self, record: Record) -> list[str]:
        return [self.line_id(self.session(record), line.number, line.fields) for line in chunks.stored_lines(record)]

    def keep_lines(self, record: Record, wanted: Sequence[bool]) -> Record:
        return chunks.keep_lines(record, wanted)

    def remainder_without_text(self, record: Record) -> bytes:
        return encode([self.rest_without_text(rest) for rest in decode(record.remainder)])


class SessionParser(Parser):
    """Collects a file's lines into chunks. For input that is not in lines, convert it and pass each to `add_line`."""

    def __init__(self, reading: Reading, format: SessionFormat) -> None:
        super().__init__(reading)
        self._format = format
        self._chunk = Chunk(reading.pool)
        self._session = ""
        # Whether the chunk holds the line that named its session's project.
        self._names_project = False
        # Whether any line so far was more than preliminary.
        self._has_begun = reading.resumed

    def accepts(self, value: Value) -> bool:
        return self._format.is_line(value.data, self.reading.session)

    def read(self, value: Value) -> Iterator[Record]:
        return self.add_line(value.data, value.line)

    def add_line(self, line: Json, number: int | None) -> Iterator[Record]:
        """Yields the chunk before this line, if the line starts a new one."""
        reading, format = self.reading, self._format
        reading.format = reading.format or format.label(line)
        session, origin = format.named_session(line) or reading.session, reading.origin(number)
        if self._chunk.is_full or self._session not in ("", session):
            yield from self._end_chunk()
        self._session = reading.session = session
        reading.sessions.add(session)
        self.can_resume = self._has_begun = self._has_begun or not format.is_preliminary(line)
        if session not in reading.session_projects and (project := format.named_project(line, origin.file)):
            reading.session_projects[session], self._names_project = project, True
        split, extract = format.split_line(line), format.extract(line)
        if (message := extract.message or split.message) and not reading.may_purge:
            reading.check_placeholders(blocks_of(message.get("content")))
        self._chunk.add(split, extract, origin)

    def flush(self) -> Iterator[Record]:
        if self._has_begun or not self.reading.growing:
            yield from self._end_chunk()

    def _end_chunk(self) -> Iterator[Record]:
        chunk, self._chunk = self._chunk, Chunk(self.reading.pool)
        # Lines that belong to no session are not part of a conversation, and are dropped.
        if chunk and self._session:
            project = self.reading.session_projects.get(self._session, DEFAULT_PROJECT)
            record = chunk.record(self._format.name, self._format.version, self._session, project)
            if self._names_project and (better := self._format.project_of(record)):
                record.project = self.reading.session_projects[self._session] = better
            self._names_project = False
            yield record
