"""The loop that imports files as they grow."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from django.db import connection

from compactview.sources.files.changes import Changes
from compactview.sources.files.paths import Input
from compactview.store.database.outages import log_failure
from compactview.store.ingest.importing import Importer, Reading

RETRY_SECONDS = 5


class Watcher(threading.Thread):
    """Calls `report` with the files that each round has read. The first round reads the files that already exist."""

    def __init__(self, paths: Sequence[Path], importer: Importer, report: Callable[[list[Reading]], None]) -> None:
        super().__init__(name="watcher", daemon=True)
        self._changes = Changes(paths)
        self._importer = importer
        self._report = report
        self._stopping = threading.Event()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._report(self._read(self._changes.scan()))
                for sources in self._changes.follow(self._stopping):
                    if readings := self._read(sources):
                        self._report(readings)
            except Exception as error:
                log_failure("Watching", error)
                self._stopping.wait(RETRY_SECONDS)
        connection.close()

    def stop(self) -> None:
        self._stopping.set()
        self.join(RETRY_SECONDS)

    def _read(self, sources: list[Input]) -> list[Reading]:
        readings = []
        for source in sources:
            if self._stopping.is_set():
                break
            try:
                if reading := self._importer.follow(source):
                    readings.append(reading)
            except Exception as error:
                log_failure(f"Importing {source.name!r}", error)
                self._changes.retry(source)
                connection.close()
        return readings
