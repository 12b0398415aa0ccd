"""One writer to a project at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import connection, transaction

from compactview.analysis.clues import key

# SQLite's own waiting is polling, which lets one thread starve while others take turns.
_sqlite_writer = threading.RLock()


@contextmanager
def writing(project_name: str) -> Iterator[None]:
    """A transaction. On PostgreSQL, writers whose keys overlap would deadlock without the advisory lock."""
    with _sqlite_writer if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [key("project", project_name)])
        yield
