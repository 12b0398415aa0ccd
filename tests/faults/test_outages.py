"""A full disk and a database that restarts: clear errors while they last, and no help needed afterwards."""

import sys
from random import Random

import pytest

from compactview.capture import Recorder
from tests.capture.recording import question, warnings_in
from tests.cli.databases import CLUSTER, on_postgresql
from tests.cli.running import call
from tests.faults.outages import cramped, own_cluster, without_room
from tests.faults.processes import (
    PASSWORD,
    client,
    count,
    make_accounts,
    rigged,
    send,
    serving,
    sign_in,
    submit,
    wait_for_analysis,
)
from tests.waiting import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and /dev/full")
on_sqlite = pytest.mark.skipif(bool(CLUSTER), reason="needs a store in a file")


def noise(size):
    return Random(size).randbytes(size // 2).hex()


def large_call(size):
    return call(f"large{size}", request={"messages": [{"role": "user", "content": noise(size)}]})


class Site:
    """A server that holds one call, and those who use it."""

    def __init__(self, store, server, tokens, api, caplog):
        self.store, self.server, self.api, self.caplog = store, server, api, caplog
        self.sender, self.reader = (client(server, token) for token in tokens)
        self.browser = client(server, cookies=sign_in(server))
        self.recorder = Recorder(server.url, token=tokens[0])
        assert send(self.sender, [call()]).status_code == 200
        wait_for_analysis(store)

    def refuses_writes(self):
        for _ in range(10):
            asks_for_patience(send(self.sender, [large_call(300_000)]))
        files, token = {"files": large_call(300_000).encode()}, self.browser.cookies["compactview_csrf"]
        asks_for_patience(self.browser.post("/imports/upload/", files=files, headers={"X-CSRFToken": token}))
        self.api.client(middleware=[self.recorder]).messages.create(**question(noise(200_000)))
        assert "HTTP 503" in until(lambda: warnings_in(self.caplog))[0]

    def still_shows_what_it_has(self):
        assert self.browser.get("/conversations/").status_code == 200
        assert self.reader.get("/api/v1/report").json()["totals"]["calls"] == 1

    def recovers(self, cause):
        until(lambda: count(self.store, "store_call") == 2)
        assert send(self.sender, [large_call(300_000)]).json()["added"] == 1
        wait_for_analysis(self.store)
        assert self.reader.get("/api/v1/report").json()["totals"]["calls"] == 3
        assert self.browser.get("/conversations/").status_code == 200
        assert len(warnings_in(self.caplog)) == 1
        _, *log = self.server.log.splitlines()
        assert any(cause in line for line in log)
        assert all(line.startswith(("The database failed: ", "The disk is full: ")) for line in log), self.server.log
        assert len(log) == len(set(log)), self.server.log


def asks_for_patience(answer):
    assert (answer.status_code, answer.headers.get("Retry-After")) == (503, "5"), answer.text
    assert "database" in answer.text or "disk" in answer.text
    assert ("json" if answer.url.path.startswith("/api/") else "html") in answer.headers["Content-Type"]


def refused(command, *arguments):
    [line] = command(*arguments, status=2).stderr.splitlines()
    return line


@pytest.fixture
def cluster():
    with own_cluster() as started:
        yield started


@pytest.fixture
def store(stores, request, tmp_path):
    return request.getfixturevalue("cluster").store(tmp_path) if CLUSTER else stores.new("sqlite")


@pytest.fixture
def site(store, fake_api, caplog, tmp_path, monkeypatch):
    monkeypatch.setenv("COMPACTVIEW_HOME", str(tmp_path / "agent"))
    tokens = make_accounts(store)
    # Python would leave half a compiled module behind.
    with serving(rigged(store, PYTHONDONTWRITEBYTECODE="1")) as server:
        made = Site(store, server, tokens, fake_api, caplog)
        with made.recorder:
            yield made


@on_sqlite
def test_a_full_disk_under_sqlite(site, store):
    log = store.write("large.jsonl", large_call(300_000))
    with without_room(site.server):
        site.refuses_writes()
        site.still_shows_what_it_has()
        assert "disk may be full" in refused(cramped(store), "import", log)
    site.recovers("disk may be full")


@on_postgresql
def test_a_full_disk_under_postgresql(site, store, cluster):
    log = store.write("large.jsonl", large_call(300_000))
    with cluster.full():
        site.refuses_writes()
        site.still_shows_what_it_has()
        assert "No space left on device" in refused(store, "import", log)
    site.recovers("No space left on device")


@on_postgresql
def test_a_database_that_crashes_and_restarts(site, store, cluster):
    assert site.browser.get("/no/such/page/").status_code == 404
    with cluster.crashed():
        site.refuses_writes()
        for path in ("/", "/costs/csv/", "/login/", "/no/such/page/", "/api/v1/report"):
            asks_for_patience(site.browser.get(path))
        asks_for_patience(submit(site.browser, "/login/", username="admin", password=PASSWORD))
        assert site.reader.get("/health/").status_code == 503
        assert site.reader.get("/static/icon.svg").status_code == 200
        assert refused(store, "report").startswith("Error: the database failed: connection failed")
    site.recovers("connection")
    assert {site.browser.get("/no/such/page/").status_code for _ in range(10)} == {404}


def test_a_request_that_finds_no_room_in_the_temporary_folder_can_be_sent_again(site):
    large = large_call(3_000_000)
    with without_room(site.server):
        asks_for_patience(send(site.sender, [large]))
        asks_for_patience(site.browser.post("/imports/upload/", files={"files": large.encode()}))
    assert send(site.sender, [large]).json()["added"] == 1
    assert "Traceback" not in site.server.log


@on_sqlite
def test_commands_whose_output_finds_no_room_say_so(store):
    store("import", store.write("large.jsonl", large_call(300_000)))
    for arguments in (["export"], ["report", "--json"], ["backup", "-"]):
        with open("/dev/full", "w") as full, store.start(*arguments, stdout=full) as process:  # noqa: PTH123
            [line] = process.stderr.read().splitlines()
        assert (process.returncode, "No space left on device" in line) == (2, True)


@on_sqlite
def test_a_store_that_found_no_room_to_be_made_is_made_later(store):
    assert "disk may be full" in refused(cramped(store), "report")
    assert store.json("report")["conversations"] == []
