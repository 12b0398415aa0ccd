"""Starts Django for the commands that use the store."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from compactview.cli.terminal import Refusal, note, progress
from compactview.history.text import counted


def start_django(*, web: bool = True) -> None:
    """Without `web`, accounts and sessions are neither loaded nor migrated, so no project may be deleted."""
    # What is loaded now stays to the end, so searching it for garbage would be wasted, now and later.
    gc.disable()
    import django
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured

    # Not `setdefault`: a developer's shell often names the settings of their own Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "compactview.settings"
    try:
        # A new SQLite file gets every table at once, so that `manage.py` finds it whole.
        file = settings.DATABASES["default"]["NAME"]
        if not web and (not isinstance(file, Path) or (file.exists() and file.stat().st_size)):
            settings.INSTALLED_APPS = ["compactview.store"]
        django.setup()
    except ImproperlyConfigured as error:
        raise Refusal(str(error)) from None
    gc.freeze()
    gc.enable()


@contextmanager
def open_store(*, web: bool = True) -> Iterator[None]:
    """A migrated store."""
    with reach_store(web=web):
        from compactview.store.upgrading import upgrade

        upgrade()
        yield


@contextmanager
def reach_store(*, web: bool = True) -> Iterator[None]:
    """The store as it is. Its failures inside the block end the command with a message."""
    start_django(web=web)
    from django.db import Error, connection

    from compactview.store.outages import cause_of
    from compactview.store.upgrading import NewerStore

    try:
        yield
    except NewerStore as error:
        raise Refusal(str(error)) from None
    except Error as error:
        raise Refusal(f"the database failed: {cause_of(error)}") from None
    finally:
        connection.close()


def analyse_pending() -> None:
    from compactview.store.models import Family
    from compactview.store.pending import Analyst

    with progress() as show:
        Analyst().settle(lambda done, total: show("Analysing", done, total))
    if failed := Family.objects.exclude(failure="").count():
        note(f"{counted(failed, 'conversation')} could not be analysed and may be missing; the records are archived.")
