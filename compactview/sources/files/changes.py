"""Tells which files under some paths are new or have changed."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import watchfiles

from compactview.sources.files.paths import Input, inputs

TICK_MS = 300
# Some file systems, such as network shares, report no changes.
RESCAN_SECONDS = 30


class Changes:
    """A file system event only makes it compare sizes and times, so it does not matter if events are merged or lost."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._folders = [path for path in paths if path.is_dir()]
        # These are polled: to see a file replaced, the system would have to watch the folder around it.
        self._files = [path for path in paths if path not in self._folders]
        self._seen: dict[Path, str] = {}
        self._failed: list[Path] = []
        self._scan_due = 0.0

    def scan(self) -> list[Input]:
        """Returns the files that have changed since they were last returned."""
        return self._changed(self._paths)

    def follow(self, stop: threading.Event) -> Iterator[list[Input]]:
        while not stop.is_set():
            if folders := self._present():
                yield from self._follow(folders, stop)
            elif not stop.wait(TICK_MS / 1000):
                yield self._look(prompted=False)

    def retry(self, source: Input) -> None:
        """Gives this file again at the next regular scan, even if it has not changed."""
        self._failed.append(source.path)

    def _look(self, *, prompted: bool) -> list[Input]:
        if time.monotonic() < self._scan_due:
            return self._changed(self._paths if prompted else self._files)
        self._scan_due = time.monotonic() + RESCAN_SECONDS
        while self._failed:
            self._seen.pop(self._failed.pop(), None)
        return self.scan()

    def _follow(self, folders: dict[str, int], stop: threading.Event) -> Iterator[list[Input]]:
        """Ends when a folder goes or comes back, since a watch does not outlive its folder."""
        watch = watchfiles.watch(
            *folders,
            watch_filter=None,
            debounce=TICK_MS,
            rust_timeout=TICK_MS,
            yield_on_timeout=True,
            stop_event=stop,
            ignore_permission_denied=True,
        )
        # The first round scans too: only by then is the watch in place.
        self._scan_due = 0.0
        with closing(watch):
            for events in watch:
                if self._present() != folders or any((watchfiles.Change.deleted, name) in events for name in folders):
                    return
                yield self._look(prompted=bool(events))

    def _present(self) -> dict[str, int]:
        return {str(folder.resolve()): folder.stat().st_ino for folder in self._folders if folder.is_dir()}

    def _changed(self, paths: Sequence[Path]) -> list[Input]:
        changed = []
        for source in inputs(paths):
            try:
                status = source.path.stat()
            except OSError:
                continue
            # The change time also tells when a file has become readable.
            state = f"{source.fingerprint(status)}:{status.st_ctime_ns}"
            if self._seen.get(source.path) != state:
                self._seen[source.path] = state
                changed.append(source)
        return changed
