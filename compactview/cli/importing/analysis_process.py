"""Analyses in a second process while a large import is still reading."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

from compactview.cli.store import start_django

# An import that has read for this many CPU seconds is likely to outlast the start of a process.
START_AFTER_CPU_SECONDS = 0.25
_POLL_SECONDS = 0.1


class AnalysisProcess:
    """Whatever the second process leaves undone, or dies over, is still pending afterwards."""

    def __init__(self) -> None:
        self._due: float | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "AnalysisProcess":
        return self

    def start_if_worthwhile(self) -> None:
        if self._due is None:
            self._due = time.process_time() + START_AFTER_CPU_SECONDS
        if self._process is None and time.process_time() >= self._due and (os.cpu_count() or 1) > 1:
            # Its standard input closes when this process is done with it, or is killed.
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._process is None:
            return
        from compactview.store.derive.pending import Analyst, stale

        with self._process:
            analyst = Analyst()
            while failure is None and analyst.work():
                pass
            # It holds no claim then, and may still be starting.
            if failure is None and not stale().exists():
                self._process.terminate()


def _analyse_until_stdin_closes() -> None:
    start_django()
    from django.db import Error

    from compactview.store.derive.pending import Analyst

    stdin_reader = threading.Thread(target=os.read, args=(0, 1), daemon=True)
    stdin_reader.start()
    analyst = Analyst()
    # The importing process meets the same database, and reports its failures.
    with suppress(Error):
        while stdin_reader.is_alive():
            if not analyst.work(while_importing=True):
                stdin_reader.join(_POLL_SECONDS)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _analyse_until_stdin_closes()
