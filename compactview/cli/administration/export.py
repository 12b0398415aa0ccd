"""The `export` command."""

import sys

import click

from compactview.cli.output import CommandError, clean_line
from compactview.cli.store import analyse_pending, open_store


@click.command()
@click.option(
    "--conversation", metavar="ID", help="Only this conversation. The id of any of its calls or sessions will do."
)
def export(conversation: str | None) -> None:
    """Write the archive to standard output as JSON Lines, from which import restores it."""
    with open_store():
        from compactview.sources.exports import annotations
        from compactview.sources.exports.export import lines
        from compactview.store.annotations.annotations import exported
        from compactview.store.archive import exporting
        from compactview.store.projects.names import conversations_with_id

        if conversation is None:
            found, records = None, exporting.all_records()
        else:
            analyse_pending()
            found = conversations_with_id(clean_line(conversation)).first()
            if found is None:
                raise CommandError(f"no conversation has the id {conversation!r}")
            records = exporting.conversation_records(found)
        sys.stdout.buffer.writelines(lines(records))
        sys.stdout.buffer.writelines(annotations.lines(exported(found)))
