"""The files that the paths on a command line stand for."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from compactview.history.values import public_id
from compactview.sources import formats
from compactview.sources.files.bundles import BundledFile, bundled
from compactview.sources.files.following import fingerprint

STANDARD_INPUT = Path("-")


class Input(NamedTuple):
    path: Path
    # A folder may hold files that are no logs; a file that was named is expected to be one.
    named: bool
    # The files that it stands for, itself among them, if they can only be read together.
    bundle: tuple[Path, ...] = ()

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
        for companion in chain(self.bundle, *(format.companions(self.path) for format in formats.FORMATS)):
            with suppress(OSError):
                others.append(fingerprint(companion.stat()))
        return fingerprint(status) + (f":{public_id(*others)}" if others else "")

    def bundled_files(self) -> list[BundledFile]:
        files = []
        for path in self.bundle:
            with suppress(OSError):
                status = path.stat()
                files.append(BundledFile(path.name, status.st_size, partial(_open_binary, path), status.st_mtime, True))
        return files

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return nullcontext(sys.stdin.buffer) if self.path == STANDARD_INPUT else self.path.open("rb")


def _open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def inputs(paths: Iterable[Path]) -> Iterator[Input]:
    paths = list(paths)
    named = _named_files([path for path in paths if path == STANDARD_INPUT or not path.is_dir()])
    for path in paths:
        if path in named:
            yield Input(path, named=True, bundle=named[path])
        for folder, subfolders, names in os.walk(path) if path != STANDARD_INPUT else ():
            subfolders[:] = sorted(name for name in subfolders if _is_wanted(Path(folder, name)))
            for file, bundle in _bundled(sorted(_visible_files(Path(folder), names), key=_reading_order)):
                yield Input(file, named=False, bundle=bundle)


def _named_files(paths: list[Path]) -> dict[Path, tuple[Path, ...]]:
    """Returns the files that are to be read, with their bundles. An index brings the files of its folder with it."""
    by_folder = defaultdict(list)
    for path in paths:
        by_folder[path.parent].append(path)
    found: dict[Path, tuple[Path, ...]] = {}
    for folder, files in by_folder.items():
        bundles = (format.bundle([file.name for file in files]) for format in formats.FORMATS)
        if any(bundle and bundle.has_index for bundle in bundles):
            with suppress(OSError):
                files += _visible_files(folder, (file.name for file in folder.iterdir()))
        found |= {file: bundle if len(bundle) > 1 else () for file, bundle in _bundled(files)}
    return found


def _visible_files(folder: Path, names: Iterable[str]) -> list[Path]:
    files = filter(_is_wanted, (folder / name for name in names))
    # Unlike `Path.is_file`, this never raises.
    return [file for file in files if os.path.isfile(file)]  # noqa: PTH113


def _is_wanted(path: Path) -> bool:
    return not path.name.startswith(".") and not any(format.skips(path) for format in formats.FORMATS)


def _bundled(files: list[Path]) -> list[tuple[Path, tuple[Path, ...]]]:
    return bundled(((file.name, file) for file in files), formats.FORMATS)


def _reading_order(file: Path) -> tuple[bool, str]:
    return any(format.reads_late(file) for format in formats.FORMATS), file.name
