"""The thread that analyses newly archived records while a server runs."""

import threading
import time
from collections.abc import Callable

from django.db import connection

from compactview.store.database.outages import log_failure
from compactview.store.database.upgrading import NewerStore, refuse_newer
from compactview.store.derive.pending import Analyst
from compactview.store.wakeup import work_added

# Work that this process adds starts at once; what other processes add is noticed within this many seconds.
POLL_SECONDS = 0.5
RETRY_SECONDS = 5
SCHEMA_SECONDS = 2


class Worker(threading.Thread):
    """Once a newer release has migrated the store, it calls `on_outdated` and ends, and `stop` raises `NewerStore`."""

    def __init__(self, on_outdated: Callable[[], None] = lambda: None) -> None:
        super().__init__(name="worker", daemon=True)
        self._on_outdated = on_outdated
        self._outdated: NewerStore | None = None
        self._schema_due = 0.0
        self._stopping = threading.Event()

    def run(self) -> None:
        analyst = Analyst(keep_live=True)
        while not self._stopping.is_set():
            work_added.clear()
            try:
                self._check_schema()
                if not analyst.work():
                    work_added.wait(POLL_SECONDS)
            except NewerStore as error:
                self._outdated = error
                self._on_outdated()
                break
            except Exception as error:
                log_failure("Pending work", error)
                connection.close()
                self._stopping.wait(RETRY_SECONDS)
        connection.close()

    def stop(self) -> None:
        self._stopping.set()
        work_added.set()
        self.join(RETRY_SECONDS)
        if self._outdated:
            raise self._outdated

    def _check_schema(self) -> None:
        if time.monotonic() >= self._schema_due:
            refuse_newer()
            self._schema_due = time.monotonic() + SCHEMA_SECONDS
