"""Failures that pass by themselves: the database is down, or a disk is full."""

import logging
import threading
import time

from django.db import InterfaceError, OperationalError
from django.db.transaction import TransactionManagementError

from compactview.capture.files import is_disk_full
from compactview.history.text import one_line

logger = logging.getLogger(__name__)

# Every request and every round of the worker meets the same outage, and the log may be on the disk that is full.
QUIET_SECONDS = 60.0
_logged: dict[str, float] = {}
_lock = threading.Lock()


def is_outage(error: BaseException | None) -> bool:
    return isinstance(error, InterfaceError | OperationalError) or is_disk_full(error)


def cause_of(error: BaseException) -> str:
    # After a migration has failed, Django's clean-up fails too, and says only that the transaction is broken.
    while isinstance(error, TransactionManagementError) and error.__context__:
        error = error.__context__
    # SQLite says no more than this when a quota or a limit on the size of files is reached.
    return one_line(str(error), 400) + ("; the disk may be full" if str(error) == "disk I/O error" else "")


def log_outage(error: BaseException) -> None:
    what = "The disk is full" if is_disk_full(error) else "The database failed"
    line, now = f"{what}: {cause_of(error)}", time.monotonic()
    with _lock:
        for old in [old for old, at in _logged.items() if now - at > QUIET_SECONDS]:
            del _logged[old]
        if line in _logged:
            return
        _logged[line] = now
    logger.error("%s", line)


def log_failure(work: str, error: Exception) -> None:
    """Logs a failure of background work. An outage gets one line, and anything else gets a traceback."""
    if is_outage(error):
        log_outage(error)
    else:
        logger.error("%s failed, and will be tried again", work, exc_info=error)
