"""The `purge` command, which erases a text from a project."""

import sys

import click

from compactview.cli.output import CommandError, clean_line
from compactview.cli.store import open_store
from compactview.history.text import counted


@click.command()
@click.option("--project", "name", metavar="NAME", required=True, help="The project to erase the text from.")
@click.option("--dry-run", is_flag=True, help="Only say in how many places the text stands.")
def purge(name: str, dry_run: bool) -> None:
    """Erase the text on standard input from everything that a project has stored, for good."""
    if sys.stdin.isatty():
        click.echo("Paste the text, then press Enter and Ctrl+D.", err=True)
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise CommandError("the text on standard input is not UTF-8") from None
    if "\0" in text:
        raise CommandError("the text on standard input is not UTF-8: it holds NUL bytes, as UTF-16 does")
    with open_store():
        from compactview.store import audit
        from compactview.store.projects.names import projects_named
        from compactview.store.purge import erasing

        project = projects_named(clean_line(name)).first()
        if project is None:
            raise CommandError(f"no project is named {name!r}")
        try:
            click.echo(f"The text stands in {counted(erasing.count(project, text), 'place')}.")
            if not dry_run:
                places = erasing.erase(project, text, audit.COMMAND_LINE)
                click.echo(f"Erased it from {counted(places, 'place')}. It will not be stored in this project again.")
        except erasing.CannotErase as error:
            raise CommandError(str(error)) from None
