"""The commands that look after a store."""

import sys
from contextlib import suppress

import click

from compactview.cli.check import print_report
from compactview.cli.opening import analyse_pending, open_store, reach_store
from compactview.cli.terminal import Refusal, inert, note
from compactview.history.records import Problem
from compactview.history.text import counted


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def report(as_json: bool) -> None:
    """Print the report of everything in the store."""
    with open_store():
        from compactview.reports import json_report
        from compactview.store.derive.preferences import price_basis

        analyse_pending()
        result, prices = json_report.report(), price_basis()
    for problem in result["problems"]:
        note(Problem(**problem))
    print_report(result, as_json, prices)


@click.command()
@click.option("--conversation", metavar="ID", help="Only this conversation. The id of any of its calls will do.")
def export(conversation: str | None) -> None:
    """Write the archive to standard output as JSON Lines, from which import restores it."""
    with open_store():
        from compactview.sources.exports import annotations
        from compactview.sources.exports.export import lines
        from compactview.store.annotations.annotations import exported
        from compactview.store.archive import exporting
        from compactview.store.models import Conversation

        if conversation is None:
            found, records = None, exporting.all_records()
        else:
            analyse_pending()
            found = Conversation.objects.filter(call=inert(conversation)).first()
            if found is None:
                raise Refusal(f"no conversation has the id {conversation!r}")
            records = exporting.conversation_records(found)
        sys.stdout.buffer.writelines(lines(records))
        sys.stdout.buffer.writelines(annotations.lines(exported(found)))


@click.command()
def rebuild() -> None:
    """Derive everything again from the archive."""
    with open_store():
        from compactview.store.derive import pending
        from compactview.store.models import Conversation, RecordGroup

        pending.rebuild(RecordGroup.objects.all())
        analyse_pending()
        note(f"Rebuilt {counted(Conversation.objects.count(), 'conversation')}.")


@click.command(
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}, add_help_option=False
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run one of Django's management commands."""
    with reach_store():
        from django.core.management import execute_from_command_line
        from django.db import Error

        from compactview.store.database.upgrading import changing_schema, refuse_newer

        # Some of them need no database, and the others say so themselves.
        with suppress(Error), changing_schema():
            refuse_newer()
    execute_from_command_line(["compactview manage", *arguments])
