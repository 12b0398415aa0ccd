"""The entry point of the `compactview` command, and the list of its subcommands."""

import io
import sys
from contextlib import suppress
from typing import Any

import click

from compactview.capture.files import is_disk_full
from compactview.cli.administration import admin, backups, database, export, purge
from compactview.cli.importing.command import import_
from compactview.cli.output import CommandError
from compactview.cli.reporting import check, costs, report, resume, trace
from compactview.cli.serving import proxy, serve

INTERRUPTED = 130


class Commands(click.Group):
    """A command group that gives a full disk and Ctrl+C the same exit codes in every command."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Recorded text holds characters that a pipe in a legacy encoding cannot carry.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except OSError as error:
            if not is_disk_full(error):
                raise
            # Otherwise Python would try to flush it again on exit, and print a traceback.
            with suppress(OSError):
                sys.stdout.close()
            raise CommandError(f"the disk is full: {error.strerror}") from None
        except KeyboardInterrupt:
            # click would exit with 1, which means that `check` found something.
            raise SystemExit(INTERRUPTED) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="compactview")
def main() -> None:
    """See what each compaction of a Claude conversation replaced, lost and cost."""


for command in (
    serve.serve,
    import_,
    check.check,
    proxy.proxy,
    report.report,
    costs.costs,
    trace.trace,
    resume.resume,
    export.export,
    database.rebuild,
    purge.purge,
    backups.backup,
    backups.restore,
    admin.admin,
    database.manage,
):
    main.add_command(command)
