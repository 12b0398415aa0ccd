"""Eight writers and an import at once, on two servers that share a store, while people and programs read."""

import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from random import Random

import pytest

from compactview.analysis.linking.link_keys import key
from compactview.web.middleware.database import REQUESTS_AT_ONCE
from tests.builders import placeless
from tests.cli.databases import on_postgresql
from tests.cli.running import call
from tests.faults.processes import (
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
from tests.faults.traffic import DETAILS, EXCHANGES, LISTS, batches
from tests.waiting import PATIENCE, until

WRITERS = 8


class Team:
    def __init__(self, store, servers, tokens):
        self.store, self.servers, (self.write_token, self.read_token) = store, servers, tokens
        self.cookies = sign_in(servers[0])
        self.finished = threading.Event()

    def browser(self, number=0):
        return client(self.servers[number % 2], cookies=self.cookies)

    def write(self, number):
        """Every call is sent by two writers, in batches and an order of their own."""
        own = [line for index, line in enumerate(EXCHANGES) if number in (index % WRITERS, (index + 3) % WRITERS)]
        with client(self.servers[number % 2], self.write_token) as sender:
            answers = [send(sender, batch) for batch in batches(Random(number).sample(own, len(own)), 3 + number)]
        assert {answer.status_code for answer in answers} == {200}
        return sum(answer.json()["added"] for answer in answers)

    def read(self, reader, random):
        statuses = Counter()
        with reader:
            while not (self.finished.is_set() and statuses):
                paths = [random.choice(LISTS)]
                if compacted := [found for found in conversations(reader) if found["compactions"]]:
                    found = random.choice(compacted)
                    paths += [
                        path.format(c=found["id"], k=found["compactions"][0]["id"])
                        for path in random.sample(DETAILS, 4)
                    ]
                statuses.update(reader.get(path).status_code for path in paths)
        # What was listed a moment ago may have been merged into another, or deleted.
        assert statuses.keys() <= {200, 302, 404}
        assert statuses[200]

    @contextmanager
    def reading(self):
        readers = [self.browser(0), client(self.servers[1], self.read_token)]
        with ThreadPoolExecutor(WRITERS + 8) as threads:
            reads = [threads.submit(self.read, reader, Random(seed)) for seed, reader in enumerate(readers)]
            try:
                yield threads
            finally:
                self.finished.set()
        for read in reads:
            read.result()


def conversations(reader):
    answer = reader.get("/api/v1/report")
    assert answer.status_code == 200
    return answer.json()["conversations"]


def first_hit(browser, phrase):
    found = re.search(r"/conversations/\w{12}/", browser.get("/search/", params={"q": phrase}).text)
    return found and found[0]


@pytest.fixture
def team(store):
    tokens = make_accounts(store)
    with ExitStack() as stack:
        servers = [stack.enter_context(serving(rigged(store))) for _ in range(2)]
        yield Team(store, servers, tokens)
    for server in servers:
        assert len(server.log.splitlines()) == 1, server.log


def import_backwards(store):
    done = rigged(store)("import", "-", stdin="".join(EXCHANGES[::-2]))
    return int(done.stderr.split(": ")[1].split()[0])


def test_eight_writers_give_the_report_of_one(team, store, one_writers_report):
    with team.reading() as threads:
        importing = threads.submit(import_backwards, store)
        # A command takes a while to start, and the writers would be done by then.
        until(lambda: importing.done() or count(store, "store_record"))
        added = sum(threads.map(team.write, range(WRITERS))) + importing.result()
        wait_for_analysis(store)
    assert added == len(EXCHANGES)
    assert placeless(store.json("report")) == one_writers_report


def test_deleting_triage_and_rebuilding_during_ingest_disturb_nothing_else(team, store, one_writers_report):
    written = threading.Event()

    def delete():
        """Conversations of its own, in a project that the others are writing to."""
        with team.browser(1) as browser, client(team.servers[0], team.write_token) as sender:
            for number in range(3):
                assert send(sender, [call(f"doomed{number}")], project="north").status_code == 200
                page = until(partial(first_hit, browser, f"doomed{number}"))
                assert submit(browser, f"{page}delete/").status_code == 302

    def triage():
        with team.browser() as browser:
            while not (written.is_set() and count(store, "store_mark")):
                for found in [found for found in conversations(browser) if found["findings"]][:3]:
                    finding = found["findings"][0]
                    assert (
                        submit(browser, "/findings/mark/", finding=finding["id"], status="confirmed").status_code == 302
                    )
                    for unmute in ("", "yes"):
                        path = f"/findings/{finding['code']}/mute/"
                        assert submit(browser, path, project=found["project"], unmute=unmute).status_code == 302

    def rebuild():
        while not written.is_set():
            rigged(store)("rebuild")

    with team.reading() as threads:
        others = [threads.submit(job) for job in (delete, triage, rebuild)]
        try:
            list(threads.map(team.write, range(WRITERS)))
        finally:
            written.set()
        for other in others:
            other.result()
        wait_for_analysis(store)
    assert count(store, "store_tombstone")
    assert placeless(store.json("report")) == one_writers_report


@on_postgresql
def test_more_senders_than_postgresql_has_connections_wait_their_turn_while_pages_are_read(store):
    import psycopg

    own = "pg_stat_activity WHERE datname = current_database()"
    with serving(store) as server, ExitStack() as stack:
        senders = [stack.enter_context(closing(HTTPConnection(server.url[7:], timeout=PATIENCE))) for _ in range(110)]
        with psycopg.connect(store.url) as long_import, client(server) as browser:
            long_import.execute("SELECT pg_advisory_xact_lock(%s)", [key("project", "default")])
            for number, sender in enumerate(senders):
                sender.request("POST", "/api/v1/exchanges", call(number), {"Content-Type": "application/x-ndjson"})
            until(lambda: count(store, f"{own} AND wait_event = 'advisory'") >= REQUESTS_AT_ONCE)
            assert browser.get("/conversations/").status_code == 200
            assert count(store, f"{own} AND wait_event = 'advisory'") == REQUESTS_AT_ONCE
        assert {sender.getresponse().status for sender in senders} == {200}
    assert count(store, "store_record") == len(senders)
