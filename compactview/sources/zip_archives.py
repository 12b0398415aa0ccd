"""A zip archive is read like a folder. Nothing is unpacked to disk, so the names in it are only labels."""

import calendar
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from compactview.history.records import Record
from compactview.history.values import BadRecord
from compactview.sources.files.bundles import BundledFile, bundled
from compactview.sources.files.limits import MAX_EXPANSION, MAX_RECORD, MAX_ZIP_MEMBERS, BadFile
from compactview.sources.files.streams import CountingStream
from compactview.sources.interface import Format, OpenFile, Parser
from compactview.sources.reading import Reading

_ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"
# The library unpacks the other methods without any bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED = 0x1
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)
_TOO_LARGE = f"it expands to more than {MAX_EXPANSION} times its size; unpack it first"


class ZipArchives(Format):
    description = "a zip archive of these"

    def __init__(self, formats: Sequence[Format]) -> None:
        self._formats = formats

    def parser(self, reading: Reading) -> Parser:
        return _Parser(reading, self._formats)


class _Parser(Parser):
    def __init__(self, reading: Reading, formats: Sequence[Format]) -> None:
        super().__init__(reading)
        self._formats = formats
        self._bytes_left = 0

    def accepts_file(self, head: str) -> bool:
        return head.startswith(_ZIP.decode())

    def read_file(self, file: OpenFile) -> Iterator[Record]:
        if not file.data.seekable():
            raise BadFile("a zip archive cannot be read from a stream; give its path, or upload it")
        self._bytes_left = max(MAX_RECORD, MAX_EXPANSION * file.data.seek(0, io.SEEK_END))
        try:
            archive = zipfile.ZipFile(file.data)
        except _DAMAGE:
            raise BadFile("the zip archive is damaged or cut short") from None
        with archive:
            for _, members in groupby(self._members(archive), lambda member: PurePosixPath(member.filename).parent):
                named = [(PurePosixPath(member.filename).name, member) for member in members]
                for member, bundle in bundled(named, self._formats):
                    for record in self._read_member(archive, member, bundle, file):
                        self.reading.recognise("zip archive")
                        yield record

    def _members(self, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
        """Returns the files that are not hidden, in the order in which a folder is read."""
        members = [member for member in archive.infolist() if not member.is_dir() and not _is_hidden(member)]
        if len(members) > MAX_ZIP_MEMBERS:
            raise BadFile(f"a zip archive may hold at most {MAX_ZIP_MEMBERS:,} files")
        if sum(member.file_size for member in members) > self._bytes_left:
            raise BadFile(_TOO_LARGE)
        if any(member.flag_bits & _ENCRYPTED for member in members):
            raise BadFile("the zip archive has a password; unpack it first")
        if any(member.compress_type not in _METHODS for member in members):
            raise BadFile("the zip archive is compressed with another method than Deflate; unpack it first")
        return sorted(members, key=self._reading_order)

    def _reading_order(self, member: zipfile.ZipInfo) -> tuple[object, ...]:
        path = Path(member.filename)
        return path.parent.parts, any(format.reads_late(path) for format in self._formats), path.name

    def _read_member(
        self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, bundle: Sequence[zipfile.ZipInfo], file: OpenFile
    ) -> Iterator[Record]:
        files = [
            BundledFile(
                PurePosixPath(each.filename).name, each.file_size, partial(self._open, archive, each), _time(each)
            )
            for each in bundle
        ]
        with self.reading.reporting(None), self._open(archive, member) as data:
            yield from file.read_member(data, f"{self.reading.name}/{member.filename}", files)
        if self._bytes_left < 0:
            raise BadFile(_TOO_LARGE)

    @contextmanager
    def _open(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        if self._bytes_left < 0:
            raise BadFile(_TOO_LARGE)
        try:
            with archive.open(member) as opened:
                # Gzip is unpacked here, so that one limit covers everything in the archive.
                data: Any = opened
                if data.peek(2).startswith(_GZIP):
                    data = gzip.GzipFile(fileobj=data)
                if data.peek(4).startswith((_ZIP, _GZIP)):
                    raise BadRecord(f"{member.filename} is an archive within the archive, and was not read")
                counted = CountingStream(data, self._bytes_left + 1)
                yield cast(IO[bytes], counted)
        except (*_DAMAGE, OSError):
            raise BadRecord(f"{member.filename} is damaged, and was not read to its end") from None
        self._bytes_left -= counted.count


def _time(member: zipfile.ZipInfo) -> float:
    """Some programs write zeros for the date, which is no month."""
    return calendar.timegm(member.date_time) if 1 <= member.date_time[1] <= 12 else 0


def _is_hidden(member: zipfile.ZipInfo) -> bool:
    """A hidden folder may be the very one that was packed, such as `.claude`, so only `.git` is left out."""
    path = PurePosixPath(member.filename)
    return path.name.startswith(".") or not {"__MACOSX", ".git"}.isdisjoint(path.parts)
