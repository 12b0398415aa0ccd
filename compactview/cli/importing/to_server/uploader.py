"""Reads the parts of files that a server does not have yet, and sends them.

The server keeps a bookmark for each file, which says how far it has got. Nothing is stored on the sending machine.
"""

import getpass
import os
import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO

from compactview.cli.importing.to_server.client import FileRejected, ServerClient
from compactview.cli.output import Progress
from compactview.history.records import Problem, Record
from compactview.history.text import clean
from compactview.history.values import digest
from compactview.sources import formats
from compactview.sources.exports.parts import MAX_KEYS, Bookmark, Part, batches
from compactview.sources.files.following import Position, resume
from compactview.sources.files.limits import MAX_PROBLEMS_PER_FILE
from compactview.sources.files.paths import Input
from compactview.sources.reader import ANNOTATIONS_NEED_FILE, Reader


@dataclass
class UploadResult:
    """What became of one file."""

    source: Input
    unit: str = "call"
    added: int = 0
    duplicates: int = 0
    deleted: int = 0
    problems: list[Problem] = field(default_factory=list)
    # Why the server refused the file, if it did.
    refusal: str = ""


class Uploader:
    """Sends files to a server. With `growing`, a file may end in half a line or have been deleted."""

    def __init__(self, client: ServerClient, *, growing: bool) -> None:
        self._client = client
        self._growing = growing
        self._machine = clean(socket.gethostname())
        self._login = _login()
        self._session_projects: dict[str, str] = {}

    def destination(self) -> str:
        """Describe the server, project and user that the calls will be filed under."""
        labels = self._client.bookmarks([])
        user = labels.user or (f"{self._login}, unless a log names its user" if self._login else "")
        project = f", project {labels.project}" if labels.project else ""
        return self._client.name + project + (f", as {user}" if user else "")

    def send(self, sources: Sequence[Input], progress: Progress) -> Iterator[UploadResult | None]:
        """Send each file and yield its result, or None if it was skipped because it is not a log."""
        for first in range(0, len(sources), MAX_KEYS):
            keyed = [(source, self._key(source)) for source in sources[first : first + MAX_KEYS]]
            bookmarks = self._client.bookmarks([key for _, key in keyed]).files
            for source, key in keyed:
                try:
                    yield self._send_with_retry(source, key, bookmarks.get(key, Bookmark()), progress)
                except FileRejected as error:
                    yield UploadResult(source, refusal=error.message)

    def _key(self, source: Input) -> str:
        """Return the name of the file's bookmark, which is the same on every run and does not reveal its path."""
        if source.is_stream:
            return secrets.token_hex(16)
        return digest(self._machine, self._login, os.fsencode(source.path.resolve())).hex()

    def _send_with_retry(self, source: Input, key: str, bookmark: Bookmark, progress: Progress) -> UploadResult | None:
        """Send a file. If the server's bookmark turns out to have moved, fetch it again and try once more."""
        try:
            return self._send_file(source, key, bookmark, progress)
        except FileRejected as error:
            if error.status != 409 or source.is_stream:
                raise
        # An answer was lost, or the server was restored from a backup meanwhile.
        return self._send_file(source, key, self._client.bookmarks([key]).files.get(key, Bookmark()), progress)

    def _send_file(self, source: Input, key: str, bookmark: Bookmark, progress: Progress) -> UploadResult | None:
        """Send what the file holds after its bookmark. A file that cannot be read is reported to the server."""
        part = Part(key=key, name=clean(source.name), machine=self._machine)
        try:
            with source.open() as stream:
                start = Position()
                if not source.is_stream:
                    status = os.fstat(stream.fileno())
                    if source.fingerprint(status) == bookmark.fingerprint:
                        bookmark.position.recall_projects(self._session_projects)
                        return UploadResult(source, bookmark.unit, duplicates=bookmark.count, deleted=bookmark.deleted)
                    start = resume(stream, bookmark.position, has_grown=status.st_size > bookmark.size)
                    part.size, part.fingerprint = status.st_size, source.fingerprint(status)
                part.start = part.after = start.offset
                if not self._send_parts(source, stream, start, part, progress):
                    return None
        except OSError as error:
            if self._growing and isinstance(error, FileNotFoundError):
                return None
            problem = Problem(part.name, None, f"cannot be read: {error.strerror}")
            part = Part(key=key, name=part.name, machine=self._machine, problems=[problem], position=Position())
            self._client.send(part, b"")
        before = bookmark if part.start else Bookmark()
        unit = "line" if "line" in (before.unit, part.unit) else "call"
        duplicates, deleted = before.count + part.duplicates, before.deleted + part.deleted
        return UploadResult(source, unit, part.added, duplicates, deleted, part.problems)

    def _send_parts(self, source: Input, stream: IO[bytes], start: Position, part: Part, progress: Progress) -> bool:
        """Send the rest of the stream in batches, updating `part`. Return False if the file is not a log."""
        reader = Reader(
            stream,
            part.name,
            path=source.file,
            bundle=source.bundled_files(),
            session_projects=self._session_projects,
            start=start,
            end=part.size,
            growing=self._growing,
        )
        refused: list[Problem] = []
        for first, lines, is_last in batches(self._records(reader, part, progress)):
            if is_last:
                if not reader.is_log and not (source.named and reader.problems):
                    return False
                refused += [Problem(part.name, None, ANNOTATIONS_NEED_FILE)] if reader.annotations else []
                part.position = Position() if source.is_stream else reader.position(stream)
                part.fingerprint = part.fingerprint if reader.is_log else ""
            part.session = formats.of(first).session(first) if first else ""
            part.format, part.bytes_read, part.passed_over = reader.format, reader.bytes_read, reader.passed_over
            part.problems = [*reader.problems, *refused[: MAX_PROBLEMS_PER_FILE // 2]]
            taken = self._client.send(part, lines)
            refused += (problems := [Problem(part.name, None, message) for message in taken.problems])
            part.problems += problems
            part.after = part.bytes_read
            part.added += taken.added
            part.duplicates += taken.duplicates
            part.deleted += taken.deleted
        return True

    def _records(self, reader: Reader, part: Part, progress: Progress) -> Iterator[Record]:
        """Yield the file's records, with the local login as the user of those that name none."""
        for record in reader:
            progress(part.name, reader.bytes_read, part.size)
            format = formats.of(record)
            if format.unit == "line":
                part.unit = "line"
            if not record.user and not format.names_user(record):
                record.user = self._login
            yield record


def _login() -> str:
    # A container's user often has no name.
    with suppress(KeyError, OSError):
        return clean(getpass.getuser())
    return ""
