"""Tells which files under some paths are new or have changed."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import watchfiles

from compactview.sources.following import fingerprint
from compactview.sources.paths import Input, inputs

TICK_MS = 300
# Some file systems, such as network shares, report no changes.
RESCAN_SECONDS = 30


class Changes:
    """An event only prompts a look at sizes and times, so it does not matter if events are merged or lost."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._folders = [path for path in paths if path.is_dir()]
        # These are polled: to see a file replaced, the system would have to watch the folder around it.
        self._files = [path for path in paths if path not in self._folders]
        self._seen: dict[Path, str] = {}

    def scan(self) -> list[Input]:
        """The files that have changed since they were last given."""
        return self._changed(self._paths)

    def follow(self, stop: threading.Event) -> Iterator[list[Input]]:
        while not stop.is_set():
            if folders := self._present():
                yield from self._follow(folders, stop)
            elif not stop.wait(TICK_MS / 1000):
                yield self._changed(self._files)

    def forget(self, source: Input) -> None:
        """Has the next scan give this file again."""
        self._seen.pop(source.path, None)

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
        due = 0.0
        with closing(watch):
            for events in watch:
                if self._present() != folders or any((watchfiles.Change.deleted, name) in events for name in folders):
                    return
                if events or time.monotonic() >= due:
                    due = time.monotonic() + RESCAN_SECONDS
                    yield self.scan()
                else:
                    yield self._changed(self._files)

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
            state = f"{fingerprint(status)}:{status.st_ctime_ns}"
            if self._seen.get(source.path) != state:
                self._seen[source.path] = state
                changed.append(source)
        return changed
