"""Keeps batches of calls on disk until a server has stored them.

Each batch is a gzipped exchange log, which `compactview import` can read too.
"""

import gzip
import hashlib
import os
import re
import secrets
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path

from platformdirs import user_data_path

from compactview.capture.files import locked, open_private, write_all
from compactview.capture.warn_once import WarnOnce

MAX_BYTES = 512 * 1024 * 1024
MAX_BATCHES = 10_000
_BYTES_PER_REQUEST = 4 * 1024 * 1024
_BATCHES_PER_REQUEST = 32
# A batch's size is part of its name, so the size limit can be checked from one directory listing.
_NAME = re.compile(r"\d+-(?P<receiver>\w+)-\w+-(?P<size>\d+)\.jsonl\.gz(?P<unfinished>\.part)?")


def unsent_folder() -> Path:
    home = Path(os.environ.get("COMPACTVIEW_HOME") or user_data_path("compactview", appauthor=False))
    return home.expanduser().absolute() / "unsent"


class Spool:
    """The waiting batches for one server and token. All spools and processes share one folder and its limits."""

    def __init__(self, url: str, token: str) -> None:
        self.folder = unsent_folder()
        # A token may decide the project, so a batch is never sent with another one.
        self._receiver = hashlib.sha256(f"{url} {token}".encode()).hexdigest()[:16]
        self._full, self._damage = WarnOnce(), WarnOnce()
        self._damaged: set[str] = set()

    def add(self, batch: bytes) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self._make_room(len(batch))
        name = f"{time.time_ns()}-{self._receiver}-{secrets.token_hex(4)}-{len(batch)}.jsonl.gz"
        unfinished = self.folder / f"{name}.part"
        try:
            with open_private(unfinished, "x") as file:
                write_all(file, batch)
            unfinished.rename(self.folder / name)
        finally:
            unfinished.unlink(missing_ok=True)

    def waiting(self) -> list[str]:
        """Return the names of this spool's batches, oldest first."""
        own = (name[0] for name in self._names() if name["receiver"] == self._receiver and not name["unfinished"])
        return [name for name in own if name not in self._damaged]

    @contextmanager
    def claim(self, names: Iterable[str]) -> Iterator[dict[str, bytes]]:
        """Lock enough batches for one request and yield their lines by name.

        Batches locked by another process are skipped.
        """
        claimed: dict[str, bytes] = {}
        with ExitStack() as held:
            for name in names:
                try:
                    with ExitStack() as attempt:
                        file = attempt.enter_context(FileIO(self.folder / name))
                        attempt.enter_context(locked(file, wait=False))
                        claimed[name] = gzip.decompress(file.readall())
                        held.push(attempt.pop_all())
                except (gzip.BadGzipFile, EOFError, zlib.error):
                    self._damaged.add(name)
                    self._damage.warn("%s is damaged and is not sent", self.folder / name)
                except OSError:
                    continue
                if len(claimed) >= _BATCHES_PER_REQUEST or sum(map(len, claimed.values())) >= _BYTES_PER_REQUEST:
                    break
            yield claimed

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            (self.folder / name).unlink(missing_ok=True)

    def _make_room(self, needed: int) -> None:
        """Delete the oldest batches until one of `needed` bytes fits within the limits."""
        names = self._names()
        if not names:
            self._full.clear()
        size, count = needed + sum(int(name["size"]) for name in names), len(names) + 1
        for name in names:
            if size <= MAX_BYTES and count <= MAX_BATCHES:
                break
            self._full.warn("%s is full, so the oldest unsent calls are dropped", self.folder)
            self.remove([name[0]])
            size, count = size - int(name["size"]), count - 1

    def _names(self) -> list[re.Match[str]]:
        with suppress(OSError):
            return list(filter(None, map(_NAME.fullmatch, sorted(os.listdir(self.folder)))))  # noqa: PTH208
        return []
