"""Real processes on a store of their own, watched from outside."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from copy import copy
from pathlib import Path

import httpx2

from compactview.capture.delivery.server import tls
from tests.cli.databases import sql
from tests.faults.rigged import HALTED
from tests.waiting import PATIENCE, until

ROOT = Path(__file__).parents[2]
PASSWORD = "correct horse battery"


def rigged(store, *, halt_at=None, **environment):
    other = copy(store)
    other.program = ["-m", "tests.faults.rigged"]
    other.environment = store.environment | environment | {"PYTHONPATH": str(ROOT)}
    if halt_at:
        other.environment["HALT_AT"] = json.dumps(halt_at)
    return other


def count(store, rows):
    """Asks the database itself, since a command would first finish what is pending."""
    query = f"SELECT count(*) FROM {rows}"
    if hasattr(store, "url"):
        return sql(store.url, query)[0][0]
    with closing(sqlite3.connect(store.home / "compactview.sqlite3", timeout=PATIENCE)) as database:
        return database.execute(query).fetchone()[0]


def wait_for_analysis(store):
    until(lambda: not count(store, "store_recordgroup WHERE stale"))
    assert not count(store, "store_recordgroup WHERE failure <> '' OR version = 0")


class Process:
    def __init__(self, popen):
        self.popen, self.log = popen, ""
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self):
        for line in self.popen.stderr:
            self.log += line

    def wait_for(self, pattern):
        until(lambda: re.search(pattern, self.log) or not self._listener.is_alive())
        found = re.search(pattern, self.log)
        assert found, self.log
        return found

    def kill_when_halted(self):
        """Kills it alone. Its children hold its standard error too, so that closes only once no orphan is left."""
        self.wait_for(HALTED)
        self.popen.kill()
        until(lambda: not self._listener.is_alive())
        assert self.popen.wait() == -signal.SIGKILL
        assert "Traceback" not in self.log, self.log

    def end(self):
        if self._listener.is_alive():
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)
        self._listener.join(PATIENCE)


@contextmanager
def running(store, *arguments):
    with store.start(*arguments, start_new_session=True, stdout=subprocess.DEVNULL) as popen:
        process = Process(popen)
        try:
            yield process
        finally:
            process.end()


@contextmanager
def serving(store):
    with running(store, "serve", "--port", "0") as server:
        server.url = server.wait_for(r"is at (\S+)/")[1]
        yield server


def client(server, token=None, cookies=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # No connection is kept, since a server may close an idle one just as it is used again.
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
    return httpx2.Client(
        base_url=server.url,
        headers=headers,
        cookies=cookies,
        timeout=PATIENCE,
        limits=limits,
        trust_env=False,
        verify=tls(),
    )


def send(sender, lines, **query):
    headers = {"Content-Type": "application/x-ndjson"}
    return sender.post("/api/v1/exchanges", content="".join(lines), params=query, headers=headers)


def submit(browser, path, **fields):
    return browser.post(path, data=fields, headers={"X-CSRFToken": browser.cookies["compactview_csrf"]})


def make_accounts(store):
    """An admin, and their write and read tokens."""
    script = (
        "from django.contrib.auth.models import User\n"
        "from compactview.store.accounts.models import Token\n"
        "from compactview.store.database.upgrading import upgrade\n"
        "upgrade()\n"
        f"admin = User.objects.create_superuser('admin', password={PASSWORD!r})\n"
        "for scope in 'write', 'read': print(Token(name=scope, owner=admin, scope=scope).issue())"
    )
    return store("manage", "shell", "--verbosity", "0", "-c", script).stdout.split()


def sign_in(server):
    """The cookies, which hold on every server of the store."""
    with client(server) as browser:
        browser.get("/login/")
        assert submit(browser, "/login/", username="admin", password=PASSWORD).status_code == 302
        return browser.cookies
