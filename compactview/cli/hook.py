"""The `hook` command, which Claude Code runs after a compaction, and the commands that add and remove it."""

import gc
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

project_option = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    is_flag=False,
    flag_value=".",
    metavar="[FOLDER]",
    help="Change the settings of the project in this folder, by default the current one, instead of your own.",
)


@click.group(invoke_without_command=True)
@click.pass_context
def hook(context: click.Context) -> None:
    """Give Claude Code the user's words back after each compaction.

    Run `compactview hook install` once. Claude Code then runs `compactview hook` with an event on standard input.
    """
    if context.invoked_subcommand:
        return
    if sys.stdin.isatty():
        click.echo(context.get_help())
        return
    # Whatever goes wrong, the user's session must go on undisturbed.
    with suppress(Exception), _without_garbage_collection():
        event = json.loads(sys.stdin.buffer.read())
        from compactview.repair.hook.events import answer

        if output := answer(event):
            click.echo(json.dumps(output))


@hook.command()
@project_option
def install(project: Path | None) -> None:
    """Add the hook to Claude Code's settings."""
    from compactview.repair.hook.settings import SettingsFile, hook_command

    with _changing(project) as path:
        settings = SettingsFile(path)
        changed = settings.install(hook_command())
    if changed:
        click.echo(f"Added a SessionStart hook to {path}. After each compaction it runs:\n  {hook_command()}")
        click.echo("Restart any session that is running.")
    else:
        click.echo(f"The hook is already in {path}. Nothing was changed.")
    if settings.disables_hooks:
        click.echo("That file sets disableAllHooks, so the hook will not run until you remove that.", err=True)


@hook.command()
@project_option
def uninstall(project: Path | None) -> None:
    """Remove the hook from Claude Code's settings."""
    from compactview.repair.hook.settings import SettingsFile

    with _changing(project) as path:
        changed = SettingsFile(path).uninstall()
    click.echo(f"Removed the hook from {path}." if changed else f"The hook is not in {path}. Nothing was changed.")


@contextmanager
def _changing(project: Path | None) -> Iterator[Path]:
    """Yields the path of the settings file, and turns a failure to change it into a message."""
    from compactview.cli.output import CommandError
    from compactview.repair.hook.settings import BadSettings, project_settings, user_settings

    path = (project_settings(project) if project else user_settings()).absolute()
    try:
        yield path
    except BadSettings as error:
        raise CommandError(f"{path} was left as it is, because {error}") from None
    except OSError as error:
        raise CommandError(f"cannot change {path}: {error.strerror}") from None


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Nearly all that the hook builds is needed to its end, so looking for garbage would only take time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
