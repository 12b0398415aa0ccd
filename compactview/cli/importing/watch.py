"""The `--watch` option of `serve` and `import`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from compactview.cli.output import CommandError, print_status
from compactview.history.records import Problem
from compactview.sources.reading import summary

watch_option = click.option("--watch", is_flag=True, help="Keep importing as files grow and new ones appear.")


def check_watchable(paths: Sequence[Path], *, with_store: bool = True) -> None:
    """Refuse paths that cannot be watched.

    Call this before Django starts: loading the settings writes to the data folder, which may be in a watched path.
    """
    from platformdirs import user_data_path

    from compactview.sources.files.paths import STANDARD_INPUT

    home = Path(os.environ.get("COMPACTVIEW_HOME") or user_data_path("compactview", appauthor=False)).expanduser()
    if not paths:
        raise CommandError("--watch needs a file or folder to watch")
    for path in paths:
        if path == STANDARD_INPUT or not (path.is_file() or path.is_dir()):
            raise CommandError(f"--watch follows files and folders, and {path} is neither")
        if with_store and home.resolve().is_relative_to(path.resolve()):
            raise CommandError(
                f"the data folder {home} lies in {path}, and nothing is written into a watched folder. "
                "Watch a narrower folder, or set COMPACTVIEW_HOME"
            )


@contextmanager
def watching(paths: Sequence[Path], project: str = "", user: str = "") -> Iterator[None]:
    """Import in the background while the block runs. Print one summary, and after that only new problems."""
    from compactview.jobs.watching import Watcher
    from compactview.store.ingest.importing import Importer, Reading

    caught_up = False

    def report(readings: list[Reading]) -> None:
        nonlocal caught_up
        for file, new_problems in readings:
            for line, message in new_problems if caught_up else file.problems:
                print_status(Problem(file.name, line, message))
        if not caught_up:
            read = summary([reading.file for reading in readings]) if readings else "Nothing to read yet"
            print_status(f"{read}. Watching for more.")
        caught_up = True

    watcher = Watcher(paths, Importer(project, user), report)
    watcher.start()
    try:
        yield
    finally:
        watcher.stop()
