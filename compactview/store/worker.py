"""The loop that does the pending work while a server runs."""

import logging
import threading

from django.db import connection

from compactview.store.pending import Analyst

logger = logging.getLogger(__name__)

# Work that this process adds starts at once; what other processes add is noticed within this many seconds.
POLL_SECONDS = 0.5
RETRY_SECONDS = 5
_wanted = threading.Event()


def wake() -> None:
    _wanted.set()


class Worker(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="worker", daemon=True)
        self._stopping = threading.Event()

    def run(self) -> None:
        analyst = Analyst(keep_live=True)
        while not self._stopping.is_set():
            _wanted.clear()
            try:
                if not analyst.work():
                    _wanted.wait(POLL_SECONDS)
            except Exception:
                logger.exception("Pending work failed, and will be tried again")
                connection.close()
                self._stopping.wait(RETRY_SECONDS)
        connection.close()

    def stop(self) -> None:
        self._stopping.set()
        wake()
        self.join(RETRY_SECONDS)
