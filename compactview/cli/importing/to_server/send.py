"""The course of `import --to`: send the files once, or keep sending them as they change."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from compactview.cli.importing.to_server.client import ServerClient
from compactview.cli.importing.to_server.uploader import Uploader, UploadResult
from compactview.cli.output import CommandError, Progress, print_import_summary, print_status, progress
from compactview.history.text import counted
from compactview.sources.files.changes import Changes
from compactview.sources.files.paths import Input, inputs
from compactview.sources.reading import summary

RETRY_SECONDS = 5


def send(paths: Sequence[Path], url: str, project: str, user: str, *, watch: bool) -> None:
    token = os.environ.get("COMPACTVIEW_TOKEN", "").strip()
    with closing(ServerClient(url, token, {"project": project, "user": user}, waits=watch)) as client:
        uploader = Uploader(client, growing=watch)
        if watch:
            with suppress(KeyboardInterrupt):
                _keep_sending(uploader, Changes(paths))
        else:
            _send_once(uploader, list(inputs(paths)))


def _send_once(uploader: Uploader, sources: list[Input]) -> None:
    print_status(f"Sending to {uploader.destination()}.")
    with progress() as show:
        results = list(uploader.send(sources, show))
    files = [file for file in results if file]
    if refused := [file for file in files if file.refusal]:
        for warning in (warning for file in files for warning in _warnings(file)):
            print_status(warning)
        raise CommandError(f"{len(refused):,} of {counted(len(files), 'file')} could not be sent")
    print_import_summary(files, [problem for file in files for problem in file.problems], len(results) - len(files))


def _keep_sending(uploader: Uploader, changes: Changes) -> None:
    """Send files as they change, for ever. Print one summary, and after that only new problems."""
    print_status(f"Sending to {uploader.destination()}.")
    printed: set[str] = set()

    def print_once(warning: str) -> None:
        if warning not in printed:
            printed.add(warning)
            print_status(warning)

    def send_round(sources: list[Input], show: Progress = lambda name, done, total: None) -> list[UploadResult]:
        files = [file for file in uploader.send(sources, show) if file]
        for file in files:
            if file.refusal:
                changes.retry(file.source)
            for warning in _warnings(file):
                print_once(warning)
        return files

    with progress() as show:
        files = send_round(changes.scan(), show)
    print_status(f"{summary(files) if files else 'Nothing to read yet'}. Watching for more.")
    while True:
        try:
            for sources in changes.follow(threading.Event()):
                send_round(sources)
        except OSError as error:
            # The system's limit on watched files may have been reached. Scan the paths until watching works again.
            print_once(f"Watching failed, and will be tried again: {error}")
            time.sleep(RETRY_SECONDS)
            send_round(changes.scan())


def _warnings(file: UploadResult) -> list[str]:
    return [f"{file.source.name}: not sent: {file.refusal}"] if file.refusal else list(map(str, file.problems))
