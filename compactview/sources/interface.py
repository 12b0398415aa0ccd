"""What a format provides. To add one, subclass one of these classes and list it in `formats.FORMATS`.

- `Format` is enough if its input converts to the records of another format, as HAR files do to exchange records.
- `RecordFormat` also has records of its own in the archive.
- `sessions.format.SessionFormat` is a `RecordFormat` for clients that write a session down line by line.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Literal, NamedTuple, Protocol, TextIO

from compactview.history.calls import Call
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.history.values import Json
from compactview.sources.files.bundles import Bundle, BundledFile
from compactview.sources.files.json_values import Value
from compactview.sources.reading import Reading


class MemberReader(Protocol):
    def __call__(self, source: IO[bytes], name: str, bundle: Sequence[BundledFile] = ()) -> Iterator[Record]:
        """Reads a file that is packed inside another, in whichever format it is."""


class OpenFile(NamedTuple):
    # The text, unpacked if the file is gzipped, and its first kilobytes. The head is empty when a reading resumes.
    text: TextIO
    head: str
    # The file itself. Its start has been read, so seek before using it.
    data: IO[bytes]
    read_member: MemberReader


class Parser:
    """Reads one file for one format.

    Each parser is first offered the whole file. If none accepts it, each JSON object in the file goes to the first
    parser that accepts it. Raise `BadRecord` to report one object and go on. Raise `BadFile` to refuse the rest of
    the file, for example with the name of a version that is not supported.
    """

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        # Set this to False if a later reading could not begin in the middle of the file.
        self.can_resume = True

    def accepts_file(self, head: str) -> bool:
        return False

    def read_file(self, file: OpenFile) -> Iterable[Record]:
        raise NotImplementedError

    def accepts(self, value: Value) -> bool:
        return False

    def read(self, value: Value) -> Iterable[Record]:
        """Returns the records that are complete now. A parser may hold objects back until `flush`."""
        raise NotImplementedError

    def interrupt(self) -> Iterable[Record]:
        """Called when the object after one of this parser's is not for this parser."""
        return ()

    def flush(self) -> Iterable[Record]:
        """Returns the records that were held back. Called at the end, and between the files within an export."""
        return ()


class Guide(NamedTuple):
    """A row in the table of sources, which the docs, the welcome page and Imports show. Its prose is Markdown."""

    name: str
    # Where its files are.
    where: str
    # It ends in a `compactview import`, to which a team's server adds `--to`.
    command: str
    # What can be learnt from it, and what cannot.
    tells: str
    lacks: str
    # The settings that make the source record, if it needs any. SERVER_URL stands for the server's address.
    setup: str = ""

    def setup_for(self, server: str) -> str:
        return self.setup.replace("SERVER_URL", server)


class Format(ABC):
    # How the "not a log" message lists it, such as "a HAR file".
    description = ""
    # Run `make docs` after a change.
    guides: tuple[Guide, ...] = ()

    @abstractmethod
    def parser(self, reading: Reading) -> Parser: ...

    def bundle(self, names: Sequence[str]) -> Bundle | None:
        """Returns those of a folder's files that must be read together. The parser finds them in `Reading.bundle`."""
        return None

    def skips(self, path: Path) -> bool:
        """Whether a file or folder that is found in a folder is left unopened, such as a client's credentials."""
        return False

    def reads_late(self, path: Path) -> bool:
        """Whether a file must be read after the others in its folder."""
        return False

    def companions(self, path: Path) -> Iterable[Path]:
        """Returns the files that hold part of this file's content, such as a database's write-ahead log."""
        return ()


class CallChanges(NamedTuple):
    # The new calls, and fresh objects for earlier calls that the new records changed.
    calls: list[Call]
    # The earlier objects that `calls` supersedes. Each has a call of the same name in `calls`.
    replaced: list[Call]
    # If true, every call that was returned before is void, and `calls` holds all that there are now.
    starts_over: bool


class CallBuilder(ABC):
    """Works out calls from one format's records as they arrive. It never changes a call that it has returned."""

    @abstractmethod
    def add(self, records: Sequence[Record]) -> CallChanges: ...

    @abstractmethod
    def calls(self) -> Iterable[Call]:
        """Returns the current object of every call so far."""

    def amend(self, call: Call) -> Call:
        """Returns a call of any format, or a copy of it with what these records add to it."""
        return call


class RecordFormat(Format):
    # Stored with each record, so it can never change.
    name: str
    # What an import counts.
    unit: Literal["call", "line"] = "call"
    # Whether each record is exactly one call, which `calls_in` returns.
    is_one_call = False
    # False if its records hold no conversation text, so that retention has nothing to remove from them.
    holds_text = True

    @abstractmethod
    def call_builder(self) -> CallBuilder: ...

    @abstractmethod
    def restore(self, record: Record) -> Iterator[tuple[int | None, Json]]:
        """Yields what to write to an export, with the line that it came from. The parser must be able to read it."""

    def calls_in(self, record: Record) -> list[Call]:
        """Returns the calls that can be read from this record without any other."""
        return []

    def link_keys(self, record: Record) -> set[tuple[str, str]]:
        """Returns a kind and an id for each thing that it may share with other records, beyond its `calls_in`.

        Records that share one are put in one record group. ("call", response id) finds API traffic too.
        """
        return set()

    def count(self, record: Record) -> int:
        """Returns how many of `unit` the record holds."""
        return 1

    def session(self, record: Record) -> str:
        """Returns the session whose lines the record holds, if it holds any."""
        return ""

    def working_directory(self, record: Record) -> str:
        """Returns the folder in which the record's first lines were written, if they say."""
        return ""

    def client_session(self, record: Record) -> str:
        """Returns the session that a recorded request says it belongs to. Its transcript may be recorded too."""
        return ""

    def exported_session(self, record: Record) -> str:
        """Returns the session that an export must name for the record, because its lines do not."""
        return ""

    def names_user(self, record: Record) -> bool:
        """Whether the recorded data itself says who made the call."""
        return False

    def is_outdated(self, record: Record) -> bool:
        """Whether an earlier release stored it, and left something in its remainder that the analysis now needs."""
        return False

    def upgraded(self, record: Record) -> Record:
        """Returns an outdated record with today's envelope and messages. Its key and remainder stay as they are."""
        return record

    # The rest is for purging.

    def side_copies(self, record: Record) -> list[Message]:
        """Returns its messages that need not be part of any history, such as a prompt that was queued."""
        return []

    def line_ids(self, record: Record) -> list[str]:
        """Returns an id for each line in the record, which is the same whenever and wherever that line is read."""
        return []

    def keep_lines(self, record: Record, wanted: Sequence[bool]) -> Record:
        """Returns the record with only some of its lines. `wanted` is in the order of `line_ids`."""
        return record

    def remainder_without_text(self, record: Record) -> bytes:
        """Returns the record's remainder without any copy of its messages' text."""
        return b""

    def tombstones(self, record: Record) -> list[int]:
        """Returns the keys of purged text that the record says must stay out of the archive."""
        return []
