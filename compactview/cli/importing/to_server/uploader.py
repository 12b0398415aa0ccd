"""Reads what a server does not have yet, and sends it in parts."""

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
    source: Input
    unit: str = "call"
    added: int = 0
    duplicates: int = 0
    problems: list[Problem] = field(default_factory=list)
    # Why the server did not take it.
    refusal: str = ""


class Uploader:
    """`growing` files may be half written, or gone by now."""

    def __init__(self, client: ServerClient, *, growing: bool) -> None:
        self._client = client
        self._growing = growing
        self._machine = clean(socket.gethostname())
        self._login = _login()
        self._session_projects: dict[str, str] = {}

    def destination(self) -> str:
        labels = self._client.bookmarks([])
        user = labels.user or (f"{self._login}, unless a log names its user" if self._login else "")
        project = f", project {labels.project}" if labels.project else ""
        return self._client.name + project + (f", as {user}" if user else "")

    def send(self, sources: Sequence[Input], progress: Progress) -> Iterator[UploadResult | None]:
        """None for a file in a folder that is no log."""
        for first in range(0, len(sources), MAX_KEYS):
            keyed = [(source, self._key(source)) for source in sources[first : first + MAX_KEYS]]
            bookmarks = self._client.bookmarks([key for _, key in keyed]).files
            for source, key in keyed:
                try:
                    yield self._send_with_retry(source, key, bookmarks.get(key, Bookmark()), progress)
                except FileRejected as error:
                    yield UploadResult(source, refusal=error.message)

    def _key(self, source: Input) -> str:
        if source.is_stream:
            return secrets.token_hex(16)
        return digest(self._machine, self._login, os.fsencode(source.path.resolve())).hex()

    def _send_with_retry(self, source: Input, key: str, bookmark: Bookmark, progress: Progress) -> UploadResult | None:
        try:
            return self._send_file(source, key, bookmark, progress)
        except FileRejected as error:
            if error.status != 409 or source.is_stream:
                raise
        # An answer was lost, or the server was restored from a backup meanwhile.
        return self._send_file(source, key, self._client.bookmarks([key]).files.get(key, Bookmark()), progress)

    def _send_file(self, source: Input, key: str, bookmark: Bookmark, progress: Progress) -> UploadResult | None:
        part = Part(key=key, name=clean(source.name), machine=self._machine)
        try:
            with source.open() as stream:
                start = Position()
                if not source.is_stream:
                    status = os.fstat(stream.fileno())
                    if source.fingerprint(status) == bookmark.fingerprint:
                        bookmark.position.recall_projects(self._session_projects)
                        return UploadResult(source, bookmark.unit, duplicates=bookmark.count)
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
        return UploadResult(source, unit, part.added, before.count + part.duplicates, part.problems)

    def _send_parts(self, source: Input, stream: IO[bytes], start: Position, part: Part, progress: Progress) -> bool:
        """False if it is a file to pass over."""
        reader = Reader(
            stream,
            part.name,
            path=source.file,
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
        return True

    def _records(self, reader: Reader, part: Part, progress: Progress) -> Iterator[Record]:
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
