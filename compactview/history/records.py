"""A record is one piece of an imported file, such as a call or a run of lines, in the form in which it is archived."""

from dataclasses import dataclass
from typing import NamedTuple

from compactview.history.calls import Origin
from compactview.history.contexts import Context
from compactview.history.messages import Message
from compactview.history.values import Json

DEFAULT_PROJECT = "default"
MAX_PROJECT_NAME = 200


@dataclass(slots=True, kw_only=True, eq=False)
class Record:
    # The name of its `RecordFormat`.
    format: str
    project: str
    origin: Origin
    # Equal for two records that say exactly the same.
    key: bytes
    # Everything that calls are read from except the messages: times, models, usage and labels. Its format defines it.
    envelope: Json
    # The same as JSON, while the record is on its way into the archive.
    encoded_envelope: bytes = b""
    # The history that a recorded request sent, and all other messages. The archive stores each message only once.
    context: Context | None = None
    messages: tuple[Message, ...] = ()
    # JSON that only an export needs, such as the raw event stream. Analysis never loads it.
    remainder: bytes = b""
    # The name given at import. It overrides the record's own.
    user: str = ""
    # Its place among all records, in the order in which they were first read.
    sequence: int = 0


class Problem(NamedTuple):
    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.message}"
