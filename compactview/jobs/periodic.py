"""Sends alerts, applies retention and completes the search index. Each has a thread, so none delays another."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection

from compactview.jobs.alerts import Alerter
from compactview.store.database.outages import log_failure
from compactview.store.derive import search_index, searchable_statements
from compactview.store.purge import retention

ALERT_SECONDS = 5
RETENTION_SECONDS = 60
INDEX_SECONDS = 10


@contextmanager
def running_periodic_jobs() -> Iterator[None]:
    stopping = threading.Event()

    def complete_search_index() -> None:
        while not stopping.is_set() and (search_index.index_words() or searchable_statements.embed()):
            pass

    for job, seconds in (
        (Alerter(), ALERT_SECONDS),
        (retention.apply_everywhere, RETENTION_SECONDS),
        (complete_search_index, INDEX_SECONDS),
    ):
        threading.Thread(target=_repeat, args=(job, seconds, stopping), daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _repeat(job: Callable[[], object], seconds: float, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            job()
        except Exception as error:
            log_failure("A periodic job", error)
            connection.close()
        stopping.wait(seconds)
    connection.close()
