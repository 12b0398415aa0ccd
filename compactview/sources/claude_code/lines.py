"""The lines of archived chunks, in file order and under one spelling."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from compactview.history.calls import Origin
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.history.unions import Unions
from compactview.history.values import BadRecord, Json, as_text, canonical, digest
from compactview.sources.claude_code.chunks import SYNTHETIC_MODEL, ties
from compactview.sources.times import parse_time


class Line:
    __slots__ = ("fields", "kind", "message", "number", "record", "uuid")

    def __init__(self, record: Record, number: int | None, fields: Json, index: int | None) -> None:
        self.record = record
        self.number = number
        self.fields = fields
        self.message: Message | None = None if index is None else record.messages[index]
        self.kind = as_text(fields.get("subtype") if fields["type"] == "system" else fields["type"])
        if fields["type"] == "assistant" and fields["message"].get("model") == SYNTHETIC_MODEL:
            self.kind = "synthetic"
        self.uuid = as_text(fields.get("uuid")) or digest(self.session, canonical([number, fields])).hex()

    @property
    def session(self) -> str:
        return as_text(self.record.envelope["session"])

    @property
    def origin(self) -> Origin:
        return Origin(self.record.origin.file, self.number)

    @property
    def time(self) -> datetime | None:
        with suppress(BadRecord):
            return parse_time(self.fields.get("timestamp"))
        return None

    @property
    def response_id(self) -> str:
        return as_text(self.fields["message"].get("id")) or self.uuid

    @property
    def is_streamed(self) -> bool:
        """An SDK stream names no parents, and leaves out the user's prompts."""
        return "parentUuid" not in self.fields

    @property
    def named_agent(self) -> str:
        return as_text(self.either("agentId", "parent_tool_use_id"))

    def either(self, camel: str, snake: str) -> object:
        return self.fields.get(camel, self.fields.get(snake))


def related_files(records: Iterable[Record]) -> Iterator[list[list[Line]]]:
    """For each set of sessions that share calls: the lines of its files, the oldest file first."""
    unions = Unions[str]()
    chunks = sorted(records, key=lambda record: record.sequence)
    for record in chunks:
        for tie in ties(record):
            unions.join(f"session {record.envelope['session']}", " ".join(tie))
    groups: dict[str, dict[tuple[str, str], list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in chunks:
        session = record.envelope["session"]
        groups[unions.find(f"session {session}")][session, record.origin.file].append(record)
    for files in groups.values():
        listed = (
            [Line(record, *line) for record in file for line in record.envelope["lines"]] for file in files.values()
        )
        yield sorted(listed, key=_age)


def _age(lines: list[Line]) -> tuple[object, ...]:
    """From content alone, so that the order in which files were imported does not matter."""
    first = next((line for line in lines if line.message and line.fields.get("timestamp")), lines[0])
    # A line belongs to the first file that has it. Streams and subagents' files hold poorer copies of a session's.
    copies = first.is_streamed, bool(first.fields.get("isSidechain"))
    return *copies, str(first.fields.get("timestamp")), first.session, -len({line.uuid for line in lines}), first.uuid
