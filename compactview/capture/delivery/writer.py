"""Queues recorded calls, and writes them to a file or a server on a background thread.

The functions at the end make sure that the queue is written at exit, and is not written twice after a fork.
"""

import _thread
import atexit
import json
import multiprocessing.util
import os
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from functools import cache
from pathlib import Path

from compactview.capture.delivery.server import Server, known_servers, server_at
from compactview.capture.exchanges import Json
from compactview.capture.files import LogFile
from compactview.capture.warn_once import WarnOnce

MAX_QUEUED_BYTES = 128 * 1024 * 1024
CLOSE_SECONDS = 10.0
_BATCH_BYTES = 4 * 1024 * 1024
_BYTES_PER_ENTRY = 2048
# The thread waits this long before it starts. By then the agent is usually waiting for its next response, and does not
# compete for the interpreter lock.
_START_DELAY_SECONDS = 0.02
_POOL_WORKER_SECONDS = 0.25


class Writer:
    """A bounded queue of lines to write.

    Its thread runs only while there is work, so an unclosed writer leaks nothing.
    """

    _writing: bool

    def __init__(self, destination: LogFile | Server) -> None:
        self._destination = destination
        self._overflow, self._failure = WarnOnce(), WarnOnce()
        self._reset()
        _writers.add(self)

    def defer(self, make_line: Callable[[], bytes | None], size: int) -> None:
        """Queue a function that returns a line, to be called on the thread. `size` is the memory it keeps alive."""
        if sys.is_finalizing():
            return  # A thread started now would never run, and the process would hang.
        size += _BYTES_PER_ENTRY
        with self._changed:
            if not (full := self._queued_bytes + size > MAX_QUEUED_BYTES):
                self._queued_bytes += size
                self._queue.append((make_line, size))
                idle, self._writing = not self._writing, True
        if full:
            self._overflow.warn("calls are dropped: over %d MiB wait to be written", MAX_QUEUED_BYTES >> 20)
            return
        if idle:
            self._start_writing()
        if _exiting.is_set():
            self.close()
        elif multiprocessing.current_process().daemon:
            # A `multiprocessing` pool kills its workers as soon as it has their results, so wait briefly for the write.
            self._wait(_POOL_WORKER_SECONDS)

    def close(self) -> None:
        """Wait a limited time for everything queued to be delivered. The writer can still be used afterwards."""
        if not sys.is_finalizing():
            self._drain()
            if isinstance(self._destination, Server):
                self._destination.flush()

    def report(self, error: BaseException) -> None:
        """Warn that a call could not be recorded."""
        # Only the type is logged, because the error's message may quote the conversation.
        self._failure.warn("a call could not be recorded: %s", type(error).__name__)

    def _reset(self) -> None:
        # Re-entrant, since the garbage collector may end an abandoned stream on a thread that holds it.
        self._changed = threading.Condition(threading.RLock())
        self._queue: deque[tuple[Callable[[], bytes | None], int]] = deque()
        self._queued_bytes = 0
        self._writing = False
        self._awaited = threading.Event()

    def _drain(self) -> None:
        if not self._wait(CLOSE_SECONDS):
            self._overflow.warn("some calls were still not written after %d seconds", CLOSE_SECONDS)

    def _wait(self, seconds: float) -> bool:
        """Wait for the queue to empty, and return whether it did in time."""
        with self._changed:
            self._awaited.set()
            return self._changed.wait_for(lambda: not self._writing, seconds)

    def _start_writing(self) -> None:
        _flush_when_worker_ends(os.getpid())
        self._awaited.clear()
        try:
            # `Thread.start` would wait until the new thread runs, which takes milliseconds on a busy machine.
            _thread.start_new_thread(self._write_all, ())
        except RuntimeError:
            # No thread starts while the interpreter exits.
            self._write_all()

    def _write_all(self) -> None:
        self._awaited.wait(_START_DELAY_SECONDS)
        while True:
            released = self._write_batch()
            with self._changed:
                self._queued_bytes -= released
                if not self._queue:
                    self._writing = False
                    self._changed.notify_all()
                    return

    def _write_batch(self) -> int:
        """Write one batch from the front of the queue, and return the queued size that it frees."""
        lines, taken = [], 0
        for _ in range(len(self._queue)):
            make_line, size = self._queue.popleft()
            taken += size
            try:
                if line := make_line():
                    lines.append(line)
            except Exception as error:
                self.report(error)
            if taken >= _BATCH_BYTES:
                break
        try:
            if lines:
                self._destination.write(lines)
        except Exception as error:
            self.report(error)
        return taken


def open_writer(target: str | os.PathLike[str], token: str | None = None) -> Writer:
    """Return a writer for a file or a server's URL.

    Raises ValueError for a target or token that can never work. Later failures are only logged.
    """
    if isinstance(target, str) and "://" in target:
        token = os.environ.get("COMPACTVIEW_TOKEN", "") if token is None else token
        return Writer(server_at(target.strip(), token.strip()))
    if not os.fspath(target):
        raise ValueError("Name a file or a server's URL to record to.")
    return Writer(LogFile(Path(target)))


def encode(record: Json) -> bytes:
    """Return a record as one line of JSON."""
    # A lone surrogate becomes the JSON escape for it.
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "backslashreplace") + b"\n"


_writers: weakref.WeakSet[Writer] = weakref.WeakSet()
_exiting = threading.Event()


@atexit.register
def _close_all() -> None:
    if not _exiting.is_set():
        _exiting.set()
        for writer in list(_writers):
            writer._drain()
        for server in known_servers():
            server.flush()


@cache
def _flush_when_worker_ends(process_id: int) -> None:
    """Write the queues when a `multiprocessing` child ends, since it skips `atexit` and its parent's finalizers.

    The cache on `process_id` makes this register once in each process.
    """
    multiprocessing.util.Finalize(None, _close_all, exitpriority=0)


def _after_fork() -> None:
    """Empty the queues in a forked child. The parent will write them, and its threads do not exist here."""
    for writer in _writers:
        writer._reset()
    for server in known_servers():
        server.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
