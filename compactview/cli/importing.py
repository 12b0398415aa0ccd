import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click

from compactview.cli.opening import analyse_pending, open_store
from compactview.cli.second_core import SecondCore
from compactview.cli.terminal import PATH, NothingReadable, inert, note, progress
from compactview.cli.watching import check_watchable, watch_option, watching
from compactview.history.records import Problem
from compactview.history.text import counted


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=PATH)
@click.option("--project", default="", help="Put every call in this project, whatever the logs say.")
@click.option("--user", default="", help="Give every call this user, whatever the logs say.")
@watch_option
def import_(paths: tuple[Path, ...], project: str, user: str, watch: bool) -> None:
    """Read files and folders into the store. A path of - is standard input."""
    project, user = inert(project).strip(), inert(user).strip()
    if watch:
        check_watchable(paths)
    with open_store():
        if watch:
            _follow(paths, project, user)
        else:
            read_paths(paths, project, user)
            analyse_pending()


def _follow(paths: tuple[Path, ...], project: str, user: str) -> None:
    from compactview.store.worker import Worker

    worker = Worker()
    worker.start()
    with suppress(KeyboardInterrupt), watching(paths, project, user):
        while True:
            time.sleep(1)
    worker.stop()


def read_paths(paths: Iterable[Path], project: str = "", user: str = "") -> None:
    from compactview.sources.paths import inputs
    from compactview.store.importing import Importer, summary

    with progress() as show, SecondCore() as second_core:

        def advance(name: str, done: int, total: int | None) -> None:
            second_core.notice(name, done)
            show(name, done, total)

        importer = Importer(project, user, advance)
        results = [importer.read_path(source) for source in inputs(paths)]
        show("Analysing", 0, None)
    files = [file for file in results if file is not None]
    for file in files:
        for line, message in file.problems:
            note(Problem(file.name, line, message))
    if not any(file.added or file.duplicates for file in files):
        raise NothingReadable(explained=any(file.problems for file in files))
    others = len(results) - len(files)
    note(summary(files) + (f"; passed over {counted(others, 'file')} of other kinds." if others else "."))
