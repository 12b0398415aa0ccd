"""The `backup` and `restore` commands."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from compactview.cli.output import CommandError, print_status, progress
from compactview.cli.store import connect_to_store
from compactview.history.text import counted


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, readable=False, allow_dash=True))
def backup(file: str) -> None:
    """Write the whole store to FILE, while any server goes on running. A FILE of - is standard output."""
    if file == "-" and sys.stdout.isatty():
        raise CommandError("a backup is binary. Name a file, or redirect standard output")
    with connect_to_store(), progress() as show:
        from compactview.store.backups.format import BadBackup
        from compactview.store.backups.making import back_up

        try:
            with _atomic_output(file) as output:
                back_up(output, lambda table: show(f"Backing up {table}", 0, None))
        except BadBackup as error:
            raise CommandError(str(error)) from None
        except OSError as error:
            raise CommandError(f"{file} cannot be written: {error.strerror}") from None
    print_status(f"Backed up to {'standard output' if file == '-' else file}.")


@contextmanager
def _atomic_output(file: str) -> Iterator[IO[bytes]]:
    """Yield a private temporary file, and rename it to `file` once it is complete and on disk."""
    from compactview.store.backups.format import could_be_backup

    if file == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    path = Path(file).resolve()
    if path.exists() and not could_be_backup(path):
        raise CommandError(f"{file} exists and is not a backup, so it is not replaced")
    handle, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as draft:
            yield draft
            draft.flush()
            os.fsync(handle)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty store from a backup, whichever database either is on."""
    if not file.is_file():
        raise CommandError(f"{file} must be a regular file, since it is checked to its end before anything is written")
    with connect_to_store(), progress() as show:
        from compactview.store.backups import restoring
        from compactview.store.backups.format import BadBackup
        from compactview.store.models import Conversation, Project

        show("Checking the backup", 0, None)
        try:
            with file.open("rb") as source:
                head = restoring.restore(source, lambda table: show(f"Restoring {table}", 0, None))
        except BadBackup as error:
            raise CommandError(f"{file} was not restored: {error}") from None
        except OSError as error:
            raise CommandError(f"{file} cannot be read: {error.strerror}") from None
        projects, conversations = Project.objects.count(), Conversation.objects.count()
    held = f"{counted(projects, 'project')} and {counted(conversations, 'conversation')}"
    print_status(f"Restored {held}, as they were at {head['made_at'][:19]} UTC.")
