"""One writer to a project at a time."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

from django.db import connection, transaction

from compactview.analysis.linking.link_keys import key
from compactview.store.models import Project

# SQLite's own waiting is polling, which lets one thread starve while others take turns.
_sqlite_writer = threading.RLock()


@contextmanager
def writing(project_name: str) -> Iterator[None]:
    """Opens a transaction and holds the project's write lock, without which writers could deadlock on PostgreSQL."""
    with _sqlite_writer if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [key("project", project_name)])
        yield


@contextmanager
def writing_everywhere() -> Iterator[None]:
    """Holds the write lock of every project. They are always taken in the same order, which rules out deadlock."""
    with writing(""), ExitStack() as locks:
        for name in Project.objects.order_by("name").values_list("name", flat=True):
            locks.enter_context(writing(name))
        yield
