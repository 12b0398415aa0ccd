"""Reads one file into records, by offering its content to the parser of each format."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from compactview.history.annotations import Annotation
from compactview.history.records import Problem, Record
from compactview.history.text import whole_words
from compactview.history.values import BadRecord
from compactview.sources import formats
from compactview.sources.files import following
from compactview.sources.files.bundles import BundledFile
from compactview.sources.files.following import Position
from compactview.sources.files.json_values import Scanner, Unreadable, Value
from compactview.sources.files.limits import MAX_NOISE_LINES, BadFile
from compactview.sources.files.streams import CountingStream, open_text
from compactview.sources.interface import OpenFile, Parser
from compactview.sources.pool import Pool
from compactview.sources.reading import Reading

ANNOTATIONS_NEED_FILE = "marks, mutes, pins and trials are restored only from a file"
_UNKNOWN_FORMAT = "unknown"


def not_a_log() -> str:
    *others, last = (format.description for format in formats.FORMATS if format.description)
    return f"not a log. Accepted, plain or gzipped: {', '.join(others)}, or {last}"


class Reader:
    """Iterating yields the file's records. It never raises on bad input, which ends up in `problems`.

    The source must stand at `start`, and is read up to the offset `end`. See `Reading` for the other arguments.
    """

    def __init__(
        self,
        source: IO[bytes],
        name: str,
        *,
        path: Path | None = None,
        bundle: Sequence[BundledFile] = (),
        pool: Pool | None = None,
        project: str = "",
        user: str = "",
        session_projects: dict[str, str] | None = None,
        start: Position | None = None,
        end: int | None = None,
        growing: bool = False,
        may_purge: bool = True,
    ) -> None:
        self.name = name
        self.pool = pool or Pool()
        self._start = start = start or Position()
        self._file = source
        self._stream = CountingStream(source, None if end is None else end - start.offset)
        # The number of the line after the last, once a file with one object on each line has been read to its end.
        self._next_line: int | None = None
        self._ends_half_written = False
        self._opens_like_json = True
        session_projects = {} if session_projects is None else session_projects
        start.recall_projects(session_projects)
        self._reading = reading = Reading(
            name=name,
            path=path,
            bundle=bundle,
            pool=self.pool,
            project=project,
            user=user,
            growing=growing,
            may_purge=may_purge,
            resumed=bool(start.offset),
            session_projects=session_projects,
            format=start.format,
            session=start.session,
            sessions=set(start.session_projects),
            cursor=start.cursor,
        )
        reading.parsers = [format.parser(reading) for format in formats.FORMATS]
        self.problems: list[Problem] = reading.problems
        self.annotations: list[Annotation] = reading.annotations

    @property
    def format(self) -> str:
        return self._reading.format

    @property
    def is_log(self) -> bool:
        return bool(self.format)

    @property
    def passed_over(self) -> int:
        return self._reading.passed_over

    @property
    def bytes_read(self) -> int:
        return self._start.offset + self._stream.count

    def position(self, file: IO[bytes]) -> Position:
        """Returns where a later reading of the file can begin. Call it after this reading has ended."""
        reading = self._reading
        projects = {name: reading.session_projects[name] for name in reading.sessions & reading.session_projects.keys()}
        can_resume = self.format not in ("", _UNKNOWN_FORMAT) and all(parser.can_resume for parser in reading.parsers)
        if self._next_line is None or not can_resume:
            return Position(session_projects=projects, cursor=reading.cursor)
        offset, line = following.next_start(file, self.bytes_read, self._next_line, torn=self._ends_half_written)
        return Position(
            offset=offset,
            line=line,
            checksum=following.checksum(file, offset),
            format=self.format,
            session=reading.session,
            session_projects=projects,
            cursor=reading.cursor,
        )

    def __iter__(self) -> Iterator[Record]:
        refusal = ""
        try:
            yield from map(self._reading.label, self._read_file())
        except BadRecord as error:
            refusal = str(error)
        except UnicodeError as error:
            refusal = f"its text cannot be decoded: {error}" if self.is_log or self._opens_like_json else ""
        yield from map(self._reading.label, self._reading.flush())
        self._conclude(refusal)

    def _read_file(self) -> Iterator[Record]:
        text, head = open_text(self._stream, resumed=self._reading.resumed)
        for parser in self._reading.parsers:
            if parser.accepts_file(head):
                yield from parser.read_file(OpenFile(text, head, self._file, self._read_member))
                return
        self._opens_like_json = head.lstrip().startswith(("{", "["))
        scanner = Scanner(text, self._start.line)
        yield from self._read_objects(scanner)
        if scanner.by_line and self._stream.plain:
            self._next_line = scanner.line

    def _read_objects(self, scanner: Scanner) -> Iterator[Record]:
        reading, previous = self._reading, None
        for value in scanner:
            if isinstance(value, Unreadable):
                self._report_unreadable(value)
            else:
                parser = self._parser_for(value)
                if previous and previous is not parser:
                    yield from previous.interrupt()
                previous = parser
                yield from self._read_object(parser, value)
            if reading.noise_count >= MAX_NOISE_LINES and not self.is_log:
                return

    def _parser_for(self, value: Value) -> Parser | None:
        for parser in self._reading.parsers:
            if parser.accepts(value):
                return parser
        return None

    def _read_object(self, parser: Parser | None, value: Value) -> Iterator[Record]:
        if parser is None:
            self._reading.report(value.line, "this object has neither a request nor a response", noise=True)
            return
        # Not `Reading.reporting`, since a context manager for each line would slow large imports.
        try:
            yield from parser.read(value)
        except BadFile:
            raise
        except BadRecord as error:
            self._reading.report(value.line, str(error))

    def _report_unreadable(self, value: Unreadable) -> None:
        self._ends_half_written = value.torn
        may_be_completed = self._reading.growing and value.torn and (self.is_log or not value.noise)
        if not may_be_completed:
            # In a picture or a program, some lines begin with a brace by chance.
            self._reading.report(value.line, value.cause, noise=value.noise or not self._opens_like_json)

    def _read_member(self, source: IO[bytes], name: str, bundle: Sequence[BundledFile] = ()) -> Iterator[Record]:
        """As in a folder, a member that is not a log is passed over in silence."""
        reading = self._reading
        member = Reader(
            source,
            name,
            bundle=bundle,
            pool=self.pool,
            project=reading.project,
            session_projects=reading.session_projects,
            may_purge=reading.may_purge,
        )
        yield from member
        reading.passed_over += member.passed_over
        reading.annotations += member.annotations
        for problem in member.problems if member.is_log else ():
            reading.report(None, str(problem))

    def _conclude(self, refusal: str) -> None:
        """Adds the problems that concern the file as a whole."""
        reading = self._reading
        if reading.growing and not self.is_log and not refusal and not reading.problem_count:
            return  # Too little has been written to tell what it is.
        if self._stream.damaged:
            refusal = "the gzip data is damaged or cut short; what came before that was read"
        if not self.is_log and not refusal and reading.noise_count == reading.problem_count:
            self.problems[:] = [Problem(self.name, None, not_a_log())]
            return
        reading.recognise(_UNKNOWN_FORMAT)
        if (unlisted := reading.problem_count - len(self.problems)) > 0:
            self.problems.append(Problem(self.name, None, f"{unlisted:,} more lines could not be read"))
        if refusal:
            self.problems.append(Problem(self.name, None, whole_words(refusal, 400)))
