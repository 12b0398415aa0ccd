"""Archived lines and the files that they came from, with the differences between transcripts and streams hidden."""

from contextlib import suppress
from datetime import datetime

from compactview.history.calls import Origin
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.history.values import BadRecord, Json, as_dict, as_text, canonical, digest
from compactview.sources.sessions.chunks import lines_of, session_of
from compactview.sources.times import parse_time

# The client gives this as the model of replies that it wrote itself, such as error notices.
SYNTHETIC_MODEL = "<synthetic>"
# The types of line whose message is part of the history. The text of any other line is a side copy.
HISTORY_TYPES = ("user", "assistant", "attachment", "system")
_MACHINE_ORIGINS = ("task-notification", "coordinator", "channel", "peer")


def line_id(session: str, number: int | None, fields: Json) -> str:
    return as_text(fields.get("uuid")) or digest(session, canonical([number, fields])).hex()


def is_by_machine(line: Json) -> bool:
    # That includes a subagent's prompt, which the agent above it wrote.
    marked = any(map(line.get, ("isMeta", "isSynthetic", "isSidechain", "parent_tool_use_id")))
    return marked or as_dict(line.get("origin")).get("kind") in _MACHINE_ORIGINS


class Line:
    __slots__ = ("fields", "file", "kind", "message", "number", "record", "side_copy", "uuid")

    def __init__(self, file: "File", record: Record, number: int | None, fields: Json, message: Message | None) -> None:
        self.file = file
        self.record = record
        self.number = number
        self.fields = fields
        is_history = fields["type"] in HISTORY_TYPES
        self.message = message if is_history else None
        self.side_copy = None if is_history else message
        self.kind = as_text(fields.get("subtype") if fields["type"] == "system" else fields["type"])
        if fields["type"] == "assistant" and fields["message"].get("model") == SYNTHETIC_MODEL:
            self.kind = "synthetic"
        self.uuid = line_id(file.session, number, fields)

    @property
    def origin(self) -> Origin:
        return Origin(self.record.origin.file, self.number)

    @property
    def time(self) -> datetime | None:
        with suppress(BadRecord):
            return parse_time(self.fields.get("timestamp"))
        return None

    @property
    def parent(self) -> str:
        return as_text(self.fields.get("parentUuid"))

    @property
    def logical_parent(self) -> str:
        """The line that a boundary continues. It has no ordinary parent, since it starts a new history."""
        return as_text(self.either("logicalParentUuid", "logical_parent_uuid"))

    @property
    def response_id(self) -> str:
        return as_text(self.fields["message"].get("id")) or self.uuid

    @property
    def is_streamed(self) -> bool:
        """Whether it is from an SDK stream, which names no parents and leaves out the user's prompts."""
        return "parentUuid" not in self.fields

    @property
    def named_agent(self) -> str:
        return as_text(self.either("agentId", "parent_tool_use_id"))

    def either(self, in_transcript: str, in_stream: str) -> object:
        """Returns a field that transcripts and streams spell differently."""
        return self.fields.get(in_transcript, self.fields.get(in_stream))


class File:
    """The lines that one file holds of one session. Those inside its `progress` lines count as a file of their own."""

    def __init__(self, first_chunk: Record, *, is_nested: bool = False) -> None:
        self.is_nested = is_nested
        self.session = session_of(first_chunk)
        # By uuid. Of a line that the file repeats, only the first copy is here.
        self.lines: dict[str, Line] = {}
        self.has_attachments = False
        self._first_dated_message: Line | None = None

    def add(self, chunk: Record) -> list[Line]:
        """Returns all of the chunk's lines, including repeated ones."""
        return self.add_lines([Line(self, chunk, *line) for line in lines_of(chunk)])

    def add_lines(self, lines: list[Line]) -> list[Line]:
        for line in lines:
            self.lines.setdefault(line.uuid, line)
            self.has_attachments = self.has_attachments or line.kind == "attachment"
            if self._first_dated_message is None and line.message and line.fields.get("timestamp"):
                self._first_dated_message = line
        return lines

    @property
    def first_line(self) -> Line:
        return self._first_dated_message or next(iter(self.lines.values()))

    def rank(self) -> tuple[object, ...]:
        """Returns the key by which files are sorted for the replay. A shared line is taken from the first that has it.

        Streams and subagents' files come last, because their copies of a session's lines say less. The key depends
        only on content, so that the order in which files were imported does not matter.
        """
        first = self.first_line
        is_subagent, time = bool(first.fields.get("isSidechain")), str(first.fields.get("timestamp"))
        return first.is_streamed, is_subagent, time, self.session, -len(self.lines), first.uuid
