"""The entry point of the `compactview` command, and the list of its subcommands."""

import io
import sys
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

import click

INTERRUPTED = 130
# Each command's place in this package. Only the one that runs is imported, because Claude Code waits for `hook`.
COMMANDS = {
    "admin": "administration.admin:admin",
    "backup": "administration.backups:backup",
    "check": "reporting.check:check",
    "costs": "reporting.costs:costs",
    "export": "administration.export:export",
    "hook": "hook:hook",
    "import": "importing.command:import_",
    "manage": "administration.database:manage",
    "proxy": "serving.proxy:proxy",
    "purge": "administration.purge:purge",
    "rebuild": "administration.database:rebuild",
    "report": "reporting.report:report",
    "restore": "administration.backups:restore",
    "resume": "reporting.resume:resume",
    "serve": "serving.serve:serve",
    "trace": "reporting.trace:trace",
}


class Commands(click.Group):
    """Loads each command on demand, and gives a full disk and Ctrl+C the same exit codes in all of them."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For a mistyped name all are loaded, so that click can suggest the nearest.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            self.add_command(resolve_name(f"compactview.cli.{COMMANDS[name]}"), name)
        return super().get_command(ctx, cmd_name)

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
            from compactview.capture.files import is_disk_full
            from compactview.cli.output import CommandError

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
