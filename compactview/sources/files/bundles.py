"""Files of one folder that can only be read together, such as an index and the files that it names."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import IO, NamedTuple, Protocol, TypeVar

File = TypeVar("File")


class Bundle(NamedTuple):
    # The name of the file that stands for all of them in an import, and the names of all of them.
    lead: str
    names: list[str]
    # Whether the lead is an index, which names the others and means nothing without them.
    has_index: bool


class BundledFile(NamedTuple):
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    # When it was last written, in seconds. That is Unix time only on disk: a zip archive names no time zone.
    modified: float = 0
    is_on_disk: bool = False


class Bundler(Protocol):
    def bundle(self, names: Sequence[str]) -> Bundle | None: ...


def bundled(files: Iterable[tuple[str, File]], formats: Iterable[Bundler]) -> list[tuple[File, tuple[File, ...]]]:
    """Takes the files of one folder with their names. Returns those to be read, each with the bundle that it leads."""
    files = list(files)
    by_name, led, taken = dict(files), dict[str, tuple[File, ...]](), set[str]()
    for format in formats:
        if bundle := format.bundle([name for name in by_name if name not in taken]):
            led[bundle.lead] = tuple(by_name[name] for name in bundle.names)
            taken.update(bundle.names)
    return [(file, led.get(name, ())) for name, file in files if name in led or name not in taken]
