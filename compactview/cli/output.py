"""What all commands share: errors, status messages, the progress bar and the type of a path argument."""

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
    """Ends the command with a message and exit code 2. Exit code 1 is kept for findings of `check`."""

    exit_code = 2

    def format_message(self) -> str:
        return clean_line(self.message)


class NothingReadable(CommandError):
    """No input held a call. `explained` says that the reasons have already been printed."""

    def __init__(self, *, explained: bool) -> None:
        hint = "" if explained else ". Other endpoints are passed over, as are the files in a folder that are no logs"
        super().__init__(f"no Messages call could be read{hint}")


def clean_line(text: object) -> str:
    """Return the text on one line and without terminal codes, so that recorded text cannot imitate our output."""
    return clean(str(text)).replace("\n", " ")


def print_status(text: object) -> None:
    """Print a line to standard error, which leaves standard output to the command's result."""
    click.echo(clean_line(text), err=True)


def print_import_summary(files: Sequence[Counts], problems: Sequence[Problem], others: int) -> None:
    """Print an import's problems and totals, or fail if it read no call.

    `others` is the number of files that were skipped because they are not logs.
    """
    for problem in problems:
        print_status(problem)
    if not any(file.added or file.duplicates for file in files):
        raise NothingReadable(explained=bool(problems))
    print_status(summary(files) + (f"; passed over {counted(others, 'file')} of other kinds." if others else "."))


@contextmanager
def progress() -> Iterator[Progress]:
    """Yield a function `show(description, done, total)` that draws a progress bar if there is a terminal."""
    if not sys.stderr.isatty():
        yield lambda doing, done, total: None
        return
    from rich import progress as rich
    from rich.console import Console

    columns = rich.TextColumn("{task.description}", markup=False), rich.BarColumn(), rich.TaskProgressColumn()
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        # rich cannot reset a task's total to None, so work of unknown size gets a separate task.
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
