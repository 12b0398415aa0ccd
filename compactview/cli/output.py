"""What the commands share: their path arguments, progress, and errors."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from compactview.history.records import Problem
from compactview.history.text import clean, counted
from compactview.sources.reading import Counts, summary

PATH = click.Path(exists=True, allow_dash=True, path_type=Path)
Progress = Callable[[str, int, int | None], None]


class CommandError(click.ClickException):
    exit_code = 2

    def format_message(self) -> str:
        return clean_line(self.message)


class NothingReadable(CommandError):
    def __init__(self, *, explained: bool) -> None:
        hint = "" if explained else ". Other endpoints are passed over, as are the files in a folder that are no logs"
        super().__init__(f"no Messages call could be read{hint}")


def clean_line(text: object) -> str:
    """On one line and without terminal codes, so that recorded text can neither restyle the output nor pose as it."""
    return clean(str(text)).replace("\n", " ")


def print_status(text: object) -> None:
    click.echo(clean_line(text), err=True)


def print_import_summary(files: Sequence[Counts], problems: Sequence[Problem], others: int) -> None:
    """Ends an import that has passed over this many `others`."""
    for problem in problems:
        print_status(problem)
    if not any(file.added or file.duplicates for file in files):
        raise NothingReadable(explained=bool(problems))
    print_status(summary(files) + (f"; passed over {counted(others, 'file')} of other kinds." if others else "."))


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
        # rich cannot take a total back, so work of unknown size has a task of its own.
        measured, endless = (display.add_task("", total=None, visible=False) for _ in range(2))

        def show(doing: str, done: int, total: int | None) -> None:
            shown, hidden = (endless, measured) if total is None else (measured, endless)
            display.update(hidden, visible=False)
            # A first step that is over in less than a frame would otherwise never be drawn.
            is_first = not display.tasks[shown].description
            display.update(
                shown, description=clean_line(doing)[-60:], completed=done, total=total, visible=True, refresh=is_first
            )

        yield show
