"""The state of reading one file, which all of its parsers share, and how the outcome is put into words."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from compactview.history.annotations import Annotation
from compactview.history.calls import Origin
from compactview.history.messages import PLACEHOLDER_KEY
from compactview.history.records import MAX_PROJECT_NAME, Problem, Record
from compactview.history.text import counted, one_line, whole_words
from compactview.history.values import BadRecord, Json
from compactview.sources.files.bundles import BundledFile
from compactview.sources.files.limits import MAX_PROBLEMS_PER_FILE, BadFile
from compactview.sources.pool import Pool

if TYPE_CHECKING:
    from compactview.sources.interface import Parser


PURGE_NEEDS_ADMIN = (
    "this line records a purge or holds a purged message, so only an admin of the project can import it, "
    "by an upload or with `compactview import` on the server"
)


class Marker(NamedTuple):
    """Says where the next line of an export first came from. The lines after it count on from there."""

    project: str = ""
    user: str = ""
    file: str = ""
    line: int | None = None
    session: str = ""


@dataclass(kw_only=True)
class Reading:
    name: str
    # None for an upload or a stream, which has no neighbouring files and cannot be opened again.
    path: Path | None
    # The files that this one stands for, if a format has bundled them.
    bundle: Sequence[BundledFile]
    pool: Pool
    # The names given at import. They override what the file says.
    project: str
    user: str
    # Whether the file may be half written, and whether this reading begins in its middle.
    growing: bool
    resumed: bool
    # False for senders who may not remove text, and so may not import what a purge left in an export either.
    may_purge: bool
    # The project of each session. All files of an import share it, so that a subagent joins its session's project.
    session_projects: dict[str, str]

    # Parsers set the next four, and get them back when a later reading resumes.
    # What users are told that the file is, such as "HAR". It is empty until something is recognised.
    format: str
    # The session that the last line belonged to, and every session in the file.
    session: str
    sessions: set[str]
    # How far a file that is not read by lines, such as a database, has been read. Its format decides what it means.
    cursor: str

    parsers: list["Parser"] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)
    # The number of calls to other endpoints than the Messages API.
    passed_over: int = 0
    # Only the first problems are listed, but all are counted. Noise is a line that does not even resemble a record.
    problems: list[Problem] = field(default_factory=list)
    problem_count: int = 0
    noise_count: int = 0
    # The latest marker of an export, and the line of the export that it describes.
    marker: Marker = field(default_factory=Marker)
    marked_line: int | None = None

    def recognise(self, format: str) -> None:
        """A file that mixes formats is named after the first."""
        self.format = self.format or format

    def origin(self, line: int | None) -> Origin:
        if self.marked_line is None or line is None:
            return Origin(self.name, line)
        return Origin(self.marker.file or self.name, self.marker.line and self.marker.line + line - self.marked_line)

    def label(self, record: Record) -> Record:
        """Gives the record its final project and user."""
        record.project = one_line(self.project or self.marker.project or record.project, MAX_PROJECT_NAME)
        record.user = self.user or self.marker.user or record.user
        return record

    def require_purge_permission(self) -> None:
        if not self.may_purge:
            raise BadRecord(PURGE_NEEDS_ADMIN)

    def check_placeholders(self, blocks: Iterable[Json]) -> None:
        """A placeholder is taken for the message whose hash it carries, so a forged one could hide that message."""
        if not self.may_purge and any(PLACEHOLDER_KEY in block for block in blocks):
            raise BadRecord(PURGE_NEEDS_ADMIN)

    def flush(self) -> Iterator[Record]:
        for parser in self.parsers:
            yield from parser.flush()

    def report(self, line: int | None, cause: str, *, noise: bool = False) -> None:
        self.problem_count += 1
        self.noise_count += noise
        if len(self.problems) < MAX_PROBLEMS_PER_FILE:
            self.problems.append(Problem(self.name, line, whole_words(cause, 400)))

    @contextmanager
    def reporting(self, line: int | None, prefix: str = "") -> Iterator[None]:
        """Reports a `BadRecord` as a problem, so that the reading goes on."""
        try:
            yield
        except BadFile:
            raise
        except BadRecord as error:
            self.report(line, f"{prefix}{error}")


class Counts(Protocol):
    @property
    def unit(self) -> str: ...
    @property
    def added(self) -> int: ...
    @property
    def duplicates(self) -> int: ...
    @property
    def deleted(self) -> int: ...


def summary(files: Sequence[Counts]) -> str:
    """Returns the sentence with which an import ends."""
    counts = []
    for unit in sorted({file.unit for file in files}):
        added = sum(file.added for file in files if file.unit == unit)
        known = sum(file.duplicates for file in files if file.unit == unit)
        deleted = sum(file.deleted for file in files if file.unit == unit)
        if added or known:
            parts = [counted(added, f"new {unit}")]
            if known > deleted or not deleted:
                parts.append(f"{known - deleted:,} already known")
            if deleted:
                parts.append(f"{deleted:,} left out because their conversation was deleted")
            counts.append(", ".join(parts))
    return f"Read {counted(len(files), 'file')}: {'; '.join(counts) or 'no calls'}"
