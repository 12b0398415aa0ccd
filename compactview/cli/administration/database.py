"""The `rebuild` and `manage` commands."""

from contextlib import suppress

import click

from compactview.cli.output import print_status
from compactview.cli.store import analyse_pending, connect_to_store, open_store
from compactview.history.text import counted


@click.command()
def rebuild() -> None:
    """Derive everything again from the archive."""
    with open_store():
        from compactview.store.derive import pending
        from compactview.store.models import Conversation, RecordGroup

        pending.rebuild(RecordGroup.objects.all())
        analyse_pending()
        print_status(f"Rebuilt {counted(Conversation.objects.count(), 'conversation')}.")


@click.command(
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}, add_help_option=False
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run one of Django's management commands."""
    with connect_to_store():
        from django.core.management import execute_from_command_line
        from django.db import Error

        from compactview.store.database.upgrading import changing_schema, refuse_newer

        # Ignore a database error here: some management commands need no database, and the others will report it.
        with suppress(Error), changing_schema():
            refuse_newer()
    execute_from_command_line(["compactview manage", *arguments])
