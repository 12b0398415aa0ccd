"""What the commands share: their path arguments, progress, and errors."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from compactview.history.text import clean

PATH = click.Path(exists=True, allow_dash=True, path_type=Path)
Progress = Callable[[str, int, int | None], None]


class Refusal(click.ClickException):
    exit_code = 2


def note(text: object) -> None:
    click.echo(clean(str(text)), err=True)


@contextmanager
def progress() -> Iterator[Progress]:
    """Yields a function of what is being done, how far it is and how far it has to go. Silent unless on a terminal."""
    if not sys.stderr.isatty():
        yield lambda doing, done, total: None
        return
    from rich import progress as rich
    from rich.console import Console

    columns = rich.TextColumn("{task.description}", markup=False), rich.BarColumn(), rich.TaskProgressColumn()
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task("", total=None)
        yield lambda doing, done, total: display.update(
            task, description=clean(doing)[-60:], completed=done, total=total
        )
