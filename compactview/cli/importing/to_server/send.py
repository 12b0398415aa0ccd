"""What `import --to` does. It needs neither a store nor Django."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from compactview.cli.importing.to_server.client import Remote
from compactview.cli.importing.to_server.uploader import Sender, Sent
from compactview.cli.output import Progress, Refusal, conclude, note, progress
from compactview.history.text import counted
from compactview.sources.files.changes import Changes
from compactview.sources.files.paths import Input, inputs
from compactview.sources.reading import summary

RETRY_SECONDS = 5


def send(paths: Sequence[Path], url: str, project: str, user: str, *, watch: bool) -> None:
    token = os.environ.get("COMPACTVIEW_TOKEN", "").strip()
    with closing(Remote(url, token, {"project": project, "user": user}, waits=watch)) as remote:
        sender = Sender(remote, growing=watch)
        if watch:
            with suppress(KeyboardInterrupt):
                _keep_sending(sender, Changes(paths))
        else:
            _send_once(sender, list(inputs(paths)))


def _send_once(sender: Sender, sources: list[Input]) -> None:
    note(f"Sending to {sender.destination()}.")
    with progress() as show:
        results = list(sender.send(sources, show))
    files = [file for file in results if file]
    if refused := [file for file in files if file.refusal]:
        for remark in (remark for file in files for remark in _remarks(file)):
            note(remark)
        raise Refusal(f"{len(refused):,} of {counted(len(files), 'file')} could not be sent")
    conclude(files, [problem for file in files for problem in file.problems], len(results) - len(files))


def _keep_sending(sender: Sender, changes: Changes) -> None:
    """Prints one summary, and after that only new problems."""
    note(f"Sending to {sender.destination()}.")
    said: set[str] = set()

    def say_once(remark: str) -> None:
        if remark not in said:
            said.add(remark)
            note(remark)

    def send_round(sources: list[Input], show: Progress = lambda name, done, total: None) -> list[Sent]:
        files = [file for file in sender.send(sources, show) if file]
        for file in files:
            if file.refusal:
                changes.retry(file.source)
            for remark in _remarks(file):
                say_once(remark)
        return files

    with progress() as show:
        files = send_round(changes.scan(), show)
    note(f"{summary(files) if files else 'Nothing to read yet'}. Watching for more.")
    while True:
        try:
            for sources in changes.follow(threading.Event()):
                send_round(sources)
        except OSError as error:
            # Such as the system's limit on watches. Looking every few seconds is then the next best thing.
            say_once(f"Watching failed, and will be tried again: {error}")
            time.sleep(RETRY_SECONDS)
            send_round(changes.scan())


def _remarks(file: Sent) -> list[str]:
    return [f"{file.source.name}: not sent: {file.refusal}"] if file.refusal else list(map(str, file.problems))
