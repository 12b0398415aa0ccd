"""Delivery to a compactview server. A batch goes to disk first and is removed once the server has stored it."""

import gzip
import threading
import time
from contextlib import suppress
from functools import cache
from ssl import SSLContext
from weakref import WeakValueDictionary

import httpx2

from compactview.capture.alarms import Alarm
from compactview.capture.exchanges import public_url
from compactview.capture.spool import Spool, unsent_folder

ENDPOINT = "/api/v1/exchanges"
FLUSH_SECONDS = 3.0
FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 5.0
_LONGEST_HOLD = 600.0
_TIMEOUT = httpx2.Timeout(60, connect=5)
# These may be about the one batch, which must not hold up the others.
_BATCH_STATUSES = frozenset({400, 413, 422, 500})


class Undelivered(Exception):
    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


class Server:
    def __init__(self, url: str, token: str) -> None:
        self._url = endpoint(url)
        self._shown = public_url(str(self._url))
        self._headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"} | authorization(token)
        self._spool = Spool(str(self._url), token)
        self._outage, self._lost, self._unreadable = Alarm(), Alarm(), Alarm()
        self.reset()
        if self._spool.waiting():
            self._start_sending()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._hurry = threading.Event()
        self._sender: threading.Thread | None = None
        self._closing = False
        # For each refused batch: when to try it again, and how long it was held.
        self._held: dict[str, tuple[float, float]] = {}

    def write(self, lines: list[bytes]) -> None:
        batch = gzip.compress(b"".join(lines), compresslevel=1)
        try:
            self._spool.add(batch)
        except OSError as disk_error:
            self._send_directly(batch, disk_error)
        else:
            self._start_sending()

    def flush(self) -> None:
        """Gives the server one more try, of bounded length. The rest stays on disk."""
        if self._sender is None and self._spool.waiting():
            self._start_sending()
        with self._lock:
            if (sender := self._sender) is None:
                return
            self._closing = True
            self._hurry.set()
        sender.join(FLUSH_SECONDS)
        if sender.is_alive():
            self._report(Undelivered("it is slow to answer"))

    def _send_directly(self, batch: bytes, disk_error: OSError) -> None:
        try:
            self._post(batch)
        except Undelivered as error:
            self._lost.warn(
                "calls are lost: they can be neither sent to %s (%s) nor kept on disk (%s)",
                *(self._shown, error, disk_error),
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
        pause = FIRST_PAUSE
        while True:
            self._hurry.clear()
            last_try = self._closing
            try:
                progressed, pause = self._send_some(), FIRST_PAUSE
            except Exception as error:
                self._report(error)
                progressed, pause = False, min(pause * 2, _LONGEST_PAUSE)
            with self._lock:
                if not self._spool.waiting() or (last_try and self._closing and not progressed):
                    self._sender = None
                    return
            if not progressed:
                self._hurry.wait(pause)

    def _send_some(self) -> bool:
        """Makes at most one request. A batch that was refused goes alone, after all new ones."""
        names, now = self._spool.waiting(), time.monotonic()
        self._held = {name: self._held[name] for name in names if name in self._held}
        fresh = [name for name in names if name not in self._held]
        due = ([name] for name, (until, _) in self._held.items() if until <= now)
        for candidates in (fresh, *due):
            with self._spool.claim(candidates) as claimed:
                if claimed:
                    self._deliver(claimed)
                    return True
        return False

    def _deliver(self, claimed: dict[str, bytes]) -> None:
        try:
            self._post(gzip.compress(b"".join(claimed.values()), compresslevel=1))
        except Undelivered as error:
            if error.status not in _BATCH_STATUSES:
                raise
            self._report(error)
            for name in claimed:
                hold = min(self._held.get(name, (0, FIRST_PAUSE))[1] * 2, _LONGEST_HOLD)
                self._held[name] = (time.monotonic() + (hold if len(claimed) == 1 else 0), hold)
        else:
            self._spool.remove(claimed)
            if self._held.keys() <= claimed.keys():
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
            self._unreadable.warn("%s could not read a recorded call: %r", self._shown, problems[0])

    def _report(self, error: Exception) -> None:
        self._outage.warn(
            "calls cannot be sent to %s (%s). They wait in %s and are sent later",
            *(self._shown, error, self._spool.folder),
        )


_servers: WeakValueDictionary[tuple[object, ...], Server] = WeakValueDictionary()


def server_at(url: str, token: str) -> Server:
    """Shared, so that a recorder made for each task does not add a sender and a warning to an outage."""
    key = (url, token, unsent_folder())
    return _servers.get(key) or _servers.setdefault(key, Server(url, token))


def known_servers() -> list[Server]:
    return list(_servers.values())


def endpoint(url: str) -> httpx2.URL:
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
