from collections.abc import Iterable
from pathlib import Path

import click

from compactview.cli.opening import analyse_pending, open_store
from compactview.cli.terminal import PATH, NothingReadable, inert, note, progress
from compactview.history.records import Problem
from compactview.history.text import counted


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=PATH)
@click.option("--project", default="", help="Put every call in this project, whatever the logs say.")
@click.option("--user", default="", help="Give every call this user, whatever the logs say.")
def import_(paths: tuple[Path, ...], project: str, user: str) -> None:
    """Read files and folders into the store. A path of - is standard input."""
    with open_store():
        read_paths(paths, inert(project).strip(), inert(user).strip())
        analyse_pending()


def read_paths(paths: Iterable[Path], project: str = "", user: str = "") -> None:
    from compactview.sources.paths import inputs
    from compactview.store.importing import Importer

    with progress() as show:
        importer = Importer(project, user, show)
        results = [importer.read_path(source) for source in inputs(paths)]
    files = [file for file in results if file is not None]
    for file in files:
        for line, message in file.problems:
            note(Problem(file.name, line, message))
    added, duplicates = sum(file.added for file in files), sum(file.duplicates for file in files)
    if not added and not duplicates:
        raise NothingReadable(explained=any(file.problems for file in files))
    summary = f"Read {counted(len(files), 'file')}: {counted(added, 'new record')}, {duplicates:,} already known"
    if others := len(results) - len(files):
        summary += f"; passed over {counted(others, 'file')} of other kinds"
    note(summary + ".")
