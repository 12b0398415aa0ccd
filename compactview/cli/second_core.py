"""Analyses in a second process while a large import is still reading."""

import os
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress

from compactview.cli.opening import start_django

# Until this many bytes have been read, starting the process may cost more than it saves.
WORTHWHILE = 20_000_000
_POLL_SECONDS = 0.2


class SecondCore:
    """Whatever the second process leaves undone, or dies over, is still pending afterwards."""

    def __init__(self) -> None:
        self._read: Counter[str] = Counter()
        self._total = 0
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "SecondCore":
        return self

    def notice(self, file: str, bytes_read: int) -> None:
        self._total += bytes_read - self._read[file]
        self._read[file] = bytes_read
        if self._process is None and self._total > WORTHWHILE and (os.cpu_count() or 1) > 1:
            # Its standard input closes when this process is done with it, or is killed.
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._process is None:
            return
        from compactview.store.pending import Analyst

        with self._process:
            analyst = Analyst()
            while failure is None and analyst.work():
                pass


def _work_until_dismissed() -> None:
    start_django()
    from django.db import Error

    from compactview.store.pending import Analyst

    dismissal = threading.Thread(target=os.read, args=(0, 1), daemon=True)
    dismissal.start()
    analyst = Analyst()
    # The importing process meets the same database, and reports its failures.
    with suppress(Error):
        while dismissal.is_alive():
            if not analyst.work():
                dismissal.join(_POLL_SECONDS)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _work_until_dismissed()
