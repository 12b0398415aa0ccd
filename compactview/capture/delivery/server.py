"""Sends recorded calls to a compactview server.

Each batch is written to the spool on disk first. A thread sends it, retrying with growing pauses, and removes it once
the server has stored it.
"""

import gzip
import threading
import time
from contextlib import suppress
from functools import cache
from ssl import SSLContext
from weakref import WeakValueDictionary

import httpx2

from compactview.capture.delivery.spool import Spool, unsent_folder
from compactview.capture.exchanges import public_url
from compactview.capture.warn_once import WarnOnce

ENDPOINT = "/api/v1/exchanges"
FLUSH_SECONDS = 3.0
FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 5.0
_LONGEST_DELAY = 600.0
_TIMEOUT = httpx2.Timeout(60, connect=5)
# These statuses may be caused by the content of one batch, so that batch is postponed and the others go on.
_BAD_BATCH_STATUSES = frozenset({400, 413, 422, 500})


class Undelivered(Exception):
    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


class Server:
    """A destination for recorded lines. Use `server_at` to get one."""

    def __init__(self, url: str, token: str) -> None:
        self._url = endpoint(url)
        self._public_url = public_url(str(self._url))
        self._headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"} | authorization(token)
        self._spool = Spool(str(self._url), token)
        self._outage, self._lost, self._unreadable = WarnOnce(), WarnOnce(), WarnOnce()
        self.reset()
        if self._spool.waiting():
            self._start_sending()

    def reset(self) -> None:
        """Forget the sending thread and its state. A forked child calls this, since it inherits no threads."""
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._sender: threading.Thread | None = None
        self._closing = False
        # Maps each refused batch to the time of its next try and the length of its current delay.
        self._postponed: dict[str, tuple[float, float]] = {}

    def write(self, lines: list[bytes]) -> None:
        batch = gzip.compress(b"".join(lines), compresslevel=1)
        try:
            self._spool.add(batch)
        except OSError as disk_error:
            self._send_directly(batch, disk_error)
        else:
            self._start_sending()

    def flush(self) -> None:
        """Try once more to send what is waiting, for at most FLUSH_SECONDS. Whatever is left stays on disk."""
        if self._sender is None and self._spool.waiting():
            self._start_sending()
        with self._lock:
            if (sender := self._sender) is None:
                return
            self._closing = True
            self._wake.set()
        sender.join(FLUSH_SECONDS)
        if sender.is_alive():
            self._warn_of_outage(Undelivered("it is slow to answer"))

    def _send_directly(self, batch: bytes, disk_error: OSError) -> None:
        """Send a batch that could not be written to the spool. If this fails too, the batch is lost."""
        try:
            self._post(batch)
        except Undelivered as error:
            self._lost.warn(
                "calls are lost: they can be neither sent to %s (%s) nor kept on disk (%s)",
                *(self._public_url, error, disk_error),
            )
        else:
            self._lost.clear()

    def _start_sending(self) -> None:
        with self._lock:
            self._closing = False
            if self._sender is None:
                sender = threading.Thread(target=self._keep_sending, name="compactview-sender", daemon=True)
                # No thread starts while the interpreter exits; a later process sends the batch.
                with suppress(RuntimeError):
                    sender.start()
                    self._sender = sender

    def _keep_sending(self) -> None:
        """Run the sending thread, until the spool is empty or a try that began after `flush` has failed."""
        pause = FIRST_PAUSE
        while True:
            self._wake.clear()
            last_try = self._closing
            try:
                progressed, pause = self._send_some(), FIRST_PAUSE
            except Exception as error:
                self._warn_of_outage(error)
                progressed, pause = False, min(pause * 2, _LONGEST_PAUSE)
            with self._lock:
                if not self._spool.waiting() or (last_try and self._closing and not progressed):
                    self._sender = None
                    return
            if not progressed:
                self._wake.wait(pause)

    def _send_some(self) -> bool:
        """Make at most one request, and return whether one was made. Refused batches go singly, after all new ones."""
        names, now = self._spool.waiting(), time.monotonic()
        self._postponed = {name: self._postponed[name] for name in names if name in self._postponed}
        fresh = [name for name in names if name not in self._postponed]
        due = ([name] for name, (until, _) in self._postponed.items() if until <= now)
        for candidates in (fresh, *due):
            with self._spool.claim(candidates) as claimed:
                if claimed:
                    self._deliver(claimed)
                    return True
        return False

    def _deliver(self, claimed: dict[str, bytes]) -> None:
        """Post the batches together. If they are refused, each is retried alone to find the one at fault."""
        try:
            self._post(gzip.compress(b"".join(claimed.values()), compresslevel=1))
        except Undelivered as error:
            if error.status not in _BAD_BATCH_STATUSES:
                raise
            self._warn_of_outage(error)
            for name in claimed:
                delay = min(self._postponed.get(name, (0, FIRST_PAUSE))[1] * 2, _LONGEST_DELAY)
                self._postponed[name] = (time.monotonic() + (delay if len(claimed) == 1 else 0), delay)
        else:
            self._spool.remove(claimed)
            if self._postponed.keys() <= claimed.keys():
                self._outage.clear()

    def _post(self, batch: bytes) -> None:
        try:
            # A connection of its own each time, since a forked child must not share one.
            response = httpx2.post(self._url, content=batch, headers=self._headers, timeout=_TIMEOUT, verify=tls())
        except Exception as error:
            raise Undelivered(f"{type(error).__name__}: {error}") from error
        if (status := response.status_code) != 200:
            hint = "; check the token" if status in (401, 403) else ""
            raise Undelivered(f"HTTP {status}{hint}", status)
        try:
            problems = [problem["message"] for problem in response.json()["problems"]]
        except (ValueError, LookupError, TypeError):
            raise Undelivered("the answer is not that of a compactview server") from None
        if problems:
            self._unreadable.warn("%s could not read a recorded call: %r", self._public_url, problems[0])

    def _warn_of_outage(self, error: Exception) -> None:
        self._outage.warn(
            "calls cannot be sent to %s (%s). They wait in %s and are sent later",
            *(self._public_url, error, self._spool.folder),
        )


_servers: WeakValueDictionary[tuple[object, ...], Server] = WeakValueDictionary()


def server_at(url: str, token: str) -> Server:
    """Return the shared `Server` for this URL and token, so that many recorders use one thread and warn only once."""
    key = (url, token, unsent_folder())
    return _servers.get(key) or _servers.setdefault(key, Server(url, token))


def known_servers() -> list[Server]:
    return list(_servers.values())


def endpoint(url: str) -> httpx2.URL:
    """Return the URL to post exchanges to, given a server's address. Raises ValueError if it is not an HTTP URL."""
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        parsed = httpx2.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise ValueError(f"{public_url(url)!r} is not the http:// or https:// address of a server.")
    return parsed.copy_with(path=parsed.path.rstrip("/").removesuffix(ENDPOINT) + ENDPOINT)


def authorization(token: str) -> dict[str, str]:
    if not (token.isascii() and token.isprintable()):
        raise ValueError("The token holds a character that cannot be sent in a header.")
    return {"Authorization": f"Bearer {token}"} if token else {}


@cache
def tls() -> SSLContext:
    return httpx2.create_ssl_context()
