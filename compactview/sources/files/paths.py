"""The files that the paths on a command line stand for."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, NamedTuple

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
        """Standard input or a pipe, which cannot be read again."""
        return self.path == STANDARD_INPUT or (self.named and self.path.exists() and not self.path.is_file())

    @property
    def size(self) -> int | None:
        return self.path.stat().st_size if self.path.is_file() else None

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return nullcontext(sys.stdin.buffer) if self.path == STANDARD_INPUT else self.path.open("rb")


def inputs(paths: Iterable[Path]) -> Iterator[Input]:
    for path in paths:
        if path == STANDARD_INPUT or not path.is_dir():
            yield Input(path, named=True)
            continue
        for folder, subfolders, names in os.walk(path):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            files = (Path(folder, name) for name in sorted(names, key=_sessions_first) if not name.startswith("."))
            yield from (Input(file, named=False) for file in files if os.path.isfile(file))  # noqa: PTH113 (never raises)


def _sessions_first(name: str) -> tuple[bool, str]:
    """A subagent's file takes its project from its session's."""
    return name.startswith("agent-"), name
