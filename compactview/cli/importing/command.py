"""The `import` command and its options."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click

from compactview.cli.importing.analysis_process import AnalysisProcess
from compactview.cli.importing.watch import check_watchable, watch_option, watching
from compactview.cli.output import PATH, clean_line, print_import_summary, progress
from compactview.cli.store import analyse_pending, open_store
from compactview.history.records import Problem


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=PATH)
@click.option("--project", default="", help="Put every call in this project, whatever the logs say.")
@click.option("--user", default="", help="Give every call this user, whatever the logs say.")
@watch_option
@click.option("--to", "server", metavar="URL", help="Send to this server instead, with COMPACTVIEW_TOKEN.")
def import_(paths: tuple[Path, ...], project: str, user: str, watch: bool, server: str | None) -> None:
    """Read files and folders into the store. A path of - is standard input."""
    project, user = clean_line(project).strip(), clean_line(user).strip()
    if watch:
        check_watchable(paths, with_store=server is None)
    if server is not None:
        from compactview.cli.importing.to_server.send import send

        send(paths, server, project, user, watch=watch)
        return
    with open_store():
        if watch:
            _follow(paths, project, user)
        else:
            read_paths(paths, project, user)
            analyse_pending()


def _follow(paths: tuple[Path, ...], project: str, user: str) -> None:
    """Import and analyse the paths as they change, until the user interrupts or the worker stops."""
    from compactview.jobs.worker import Worker

    worker = Worker()
    worker.start()
    with suppress(KeyboardInterrupt), watching(paths, project, user):
        while worker.is_alive():
            time.sleep(1)
    worker.stop()


def read_paths(paths: Iterable[Path], project: str = "", user: str = "") -> None:
    """Import the paths once, and print a summary. `serve` uses this too."""
    from compactview.sources.files.paths import inputs
    from compactview.store.ingest.importing import Importer

    with progress() as show, AnalysisProcess() as analysis_process:

        def advance(name: str, done: int, total: int | None) -> None:
            analysis_process.start_if_worthwhile()
            show(name, done, total)

        importer = Importer(project, user, advance)
        results = [importer.read_path(source) for source in inputs(paths)]
        show("Analysing", 0, None)
    files = [file for file in results if file is not None]
    problems = [Problem(file.name, line, message) for file in files for line, message in file.problems]
    print_import_summary(files, problems, len(results) - len(files))
