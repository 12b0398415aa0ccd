"""Takes records off the calling thread and hands them to a file or a server."""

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

from compactview.capture.alarms import Alarm
from compactview.capture.exchanges import Json
from compactview.capture.files import LogFile
from compactview.capture.servers import Server, known_servers, server_at

MAX_QUEUED_BYTES = 128 * 1024 * 1024
CLOSE_SECONDS = 10.0
_BATCH_BYTES = 4 * 1024 * 1024
_BYTES_PER_ENTRY = 2048
# Long enough for the agent to be waiting on its next call, rather than on the interpreter lock.
_GATHER_SECONDS = 0.02
_POOL_WORKER_SECONDS = 0.25


class Sink:
    """Its thread lives only while there is work, so a sink that is never closed leaks nothing."""

    _writing: bool

    def __init__(self, destination: LogFile | Server) -> None:
        self._destination = destination
        self._overflow, self._failure = Alarm(), Alarm()
        self._reset()
        _sinks.add(self)

    def defer(self, make_line: Callable[[], bytes | None], size: int) -> None:
        """Has the sink's thread make the line. `size` is the memory that `make_line` holds on to."""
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
            # A pool kills its workers as soon as it has their results.
            self._wait(_POOL_WORKER_SECONDS)

    def close(self) -> None:
        """Waits, for a bounded time, until all that was deferred has arrived. Later records are still taken."""
        if not sys.is_finalizing():
            self._drain()
            if isinstance(self._destination, Server):
                self._destination.flush()

    def report(self, error: BaseException) -> None:
        # The error's own text may quote the conversation.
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
        self._awaited.wait(_GATHER_SECONDS)
        while True:
            released = self._write_batch()
            with self._changed:
                self._queued_bytes -= released
                if not self._queue:
                    self._writing = False
                    self._changed.notify_all()
                    return

    def _write_batch(self) -> int:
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


def open_sink(target: str | os.PathLike[str], token: str | None = None) -> Sink:
    """Raises ValueError for a target or token that can never work. Nothing that happens later raises."""
    if isinstance(target, str) and "://" in target:
        token = os.environ.get("COMPACTVIEW_TOKEN", "") if token is None else token
        return Sink(server_at(target.strip(), token.strip()))
    if not os.fspath(target):
        raise ValueError("Name a file or a server's URL to record to.")
    return Sink(LogFile(Path(target)))


def encode(record: Json) -> bytes:
    # A lone surrogate becomes the JSON escape for it.
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "backslashreplace") + b"\n"


_sinks: weakref.WeakSet[Sink] = weakref.WeakSet()
_exiting = threading.Event()


@atexit.register
def _close_all() -> None:
    if not _exiting.is_set():
        _exiting.set()
        for sink in list(_sinks):
            sink._drain()
        for server in known_servers():
            server.flush()


@cache
def _flush_when_worker_ends(process_id: int) -> None:
    """A forked `multiprocessing` child skips `atexit`, and forgets the finalizers of its parent."""
    multiprocessing.util.Finalize(None, _close_all, exitpriority=0)


def _after_fork() -> None:
    """What is queued is the parent's to write, and its threads are gone."""
    for sink in _sinks:
        sink._reset()
    for server in known_servers():
        server.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
