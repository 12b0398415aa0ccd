"""Appends to log files that only their owner can read, safely from several processes at once."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from compactview.capture.warn_once import WarnOnce

if sys.platform != "win32":
    import fcntl


class LogFile:
    """A destination for recorded lines. If the file cannot be written, it logs a warning and does not raise."""

    def __init__(self, path: Path) -> None:
        self._path = path.expanduser().absolute()
        self._unwritable = WarnOnce()

    def write(self, lines: list[bytes]) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The file is opened for every batch, so that writing follows a log rotation.
            with open_private(self._path, "a+") as file, locked(file):
                for line in lines:
                    _append(file, line)
        except OSError as error:
            self._unwritable.warn("calls are not recorded while %s cannot be written: %s", self._path, error)
        else:
            self._unwritable.clear()


def open_private(path: Path, mode: str) -> FileIO:
    return FileIO(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))


def write_all(file: FileIO, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


@contextmanager
def locked(file: FileIO, *, wait: bool = True) -> Iterator[None]:
    """Hold an exclusive lock on the file. Raises BlockingIOError if `wait` is false and another process holds it."""
    if sys.platform == "win32":
        yield
        return
    fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    try:
        yield
    finally:
        # Closing is not enough: a child forked meanwhile would keep the lock.
        fcntl.flock(file, fcntl.LOCK_UN)


def _append(file: FileIO, line: bytes) -> None:
    """Append a whole line, or leave the file as it was."""
    size = os.fstat(file.fileno()).st_size
    if size:
        file.seek(size - 1)
        if file.read(1) != b"\n":
            # A killed writer left half a line, which must not spoil this one.
            line = b"\n" + line
    try:
        write_all(file, line)
    except OSError:
        with suppress(OSError):
            file.truncate(size)
        raise


def is_disk_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
