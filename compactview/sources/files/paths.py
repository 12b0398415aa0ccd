"""The files that the paths on a command line stand for."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import IO, NamedTuple

from compactview.history.values import public_id
from compactview.sources import formats
from compactview.sources.files.following import fingerprint

STANDARD_INPUT = Path("-")


class Input(NamedTuple):
    path: Path
    # A folder may hold files that are no logs; a file that was named is expected to be one.
    named: bool

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else os.fsencode(self.path).decode(errors="replace")

    @property
    def is_stream(self) -> bool:
        """Whether it is standard input or a pipe, which cannot be read again."""
        return self.path == STANDARD_INPUT or (self.named and self.path.exists() and not self.path.is_file())

    @property
    def size(self) -> int | None:
        return self.path.stat().st_size if self.path.is_file() else None

    @property
    def file(self) -> Path | None:
        return None if self.is_stream else self.path

    def fingerprint(self, status: os.stat_result) -> str:
        """Returns a text that changes when the file does, or another file that holds part of its content."""
        others = []
        for companion in (companion for format in formats.FORMATS for companion in format.companions(self.path)):
            with suppress(OSError):
                others.append(fingerprint(companion.stat()))
        return fingerprint(status) + (f":{public_id(*others)}" if others else "")

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return nullcontext(sys.stdin.buffer) if self.path == STANDARD_INPUT else self.path.open("rb")


def inputs(paths: Iterable[Path]) -> Iterator[Input]:
    for path in paths:
        if path == STANDARD_INPUT or not path.is_dir():
            yield Input(path, named=True)
            continue
        for folder, subfolders, names in os.walk(path):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            files = (Path(folder, name) for name in names if not name.startswith("."))
            for file in sorted(files, key=_reading_order):
                # Unlike `Path.is_file`, this never raises.
                if os.path.isfile(file) and not any(format.skips(file) for format in formats.FORMATS):  # noqa: PTH113
                    yield Input(file, named=False)


def _reading_order(file: Path) -> tuple[bool, str]:
    return any(format.reads_late(file) for format in formats.FORMATS), file.name
