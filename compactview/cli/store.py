"""Starting Django and opening the database, for the commands that use the store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from compactview.cli.output import CommandError, print_status, progress
from compactview.history.text import counted


def start_django() -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured

    # Not `setdefault`: a developer's shell often names the settings of their own Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "compactview.settings"
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise CommandError(str(error)) from None


@contextmanager
def open_store() -> Iterator[None]:
    """Connect to the store, and create or migrate its tables if necessary."""
    with connect_to_store():
        from compactview.store.database.upgrading import upgrade

        upgrade()
        yield


@contextmanager
def connect_to_store() -> Iterator[None]:
    """Connect to the store without migrating it. A database error in the block becomes a `CommandError`."""
    start_django()
    from django.db import Error, connection

    from compactview.store.database.outages import cause_of
    from compactview.store.database.upgrading import NewerStore

    try:
        yield
    except NewerStore as error:
        raise CommandError(str(error)) from None
    except Error as error:
        raise CommandError(f"the database failed: {cause_of(error)}") from None
    finally:
        connection.close()


def analyse_pending() -> None:
    """Analyse everything that has been imported but not yet analysed, and report what failed."""
    from compactview.store.derive.pending import Analyst
    from compactview.store.models import RecordGroup

    with progress() as show:
        Analyst().settle(lambda done, total: show("Analysing", done, total))
    if failed := RecordGroup.objects.exclude(failure="").count():
        print_status(
            f"{counted(failed, 'conversation')} could not be analysed and may be missing; the records are archived."
        )
