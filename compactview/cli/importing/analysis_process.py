"""A second process that analyses conversations while a large import is still reading files."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

from compactview.cli.store import start_django

# An import that has already taken this long will probably still be running once a new process has started.
START_AFTER_CPU_SECONDS = 0.25
_POLL_SECONDS = 0.1


class AnalysisProcess:
    """Starts the second process when the import turns out to be large, and helps it finish at the end.

    It only saves time. Whatever it does not finish stays pending, and the importing process analyses it afterwards.
    """

    def __init__(self) -> None:
        self._due: float | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "AnalysisProcess":
        return self

    def start_if_worthwhile(self) -> None:
        """Start the process once the import has run long enough. Call this for each record that is read."""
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
            # With nothing pending, the process is idle or still starting, so there is no need to wait for it.
            if failure is None and not stale().exists():
                self._process.terminate()


def _analyse_until_stdin_closes() -> None:
    """Run the second process."""
    start_django()
    from django.db import Error

    from compactview.store.derive.pending import Analyst

    stdin_reader = threading.Thread(target=os.read, args=(0, 1), daemon=True)
    stdin_reader.start()
    analyst = Analyst()
    # The importing process uses the same database, and reports its failures.
    with suppress(Error):
        while stdin_reader.is_alive():
            if not analyst.work(while_importing=True):
                stdin_reader.join(_POLL_SECONDS)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _analyse_until_stdin_closes()
