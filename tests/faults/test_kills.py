"""Twenty kills, each before a chosen statement. A store is never mended between them, so that damage adds up."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import httpx2

from tests.builders import placeless
from tests.faults.conftest import KIND
from tests.faults.processes import client, count, rigged, running, send, serving, wait_for_analysis
from tests.faults.traffic import EXCHANGES, batches, write_logs

MIGRATED = r"INSERT INTO django_migrations .*'{}'"
ARCHIVING = [rf"INSERT .*INTO store_{table} " for table in ("blob", "link", "record")]
NOTING = ["UPDATE store_importedfile ", "SELECT .* FROM store_importedfile "]
ANALYSING = [rf"INSERT INTO store_{table} " for table in ("rollup", "entry", "conversation")]


def test_an_import_that_is_killed_ten_times_ends_with_the_report_of_an_undisturbed_one(store, stores):
    logs, random, undisturbed = write_logs(store), Random(1), stores.new(KIND)
    rigged(undisturbed)("import", logs)
    whole = count(undisturbed, "store_record")

    def kill(pattern, number, **options):
        with running(rigged(store, halt_at=[pattern, number], **options), "import", logs) as process:
            process.kill_when_halted()

    kill(MIGRATED.format("store"), 1)
    archived = []
    for pattern in random.sample([*ARCHIVING, *ARCHIVING[1:], NOTING[0]], 6):
        # The last of them leaves a child behind.
        kill(pattern, random.randint(3, 6), **{"SECOND_CORE": "yes"} if len(archived) == 5 else {})
        archived.append(count(store, "store_record"))
    assert archived == sorted(archived)
    assert 0 < archived[0] < archived[-1] < whole
    for pattern in ANALYSING:
        kill(pattern, random.randint(1, 2))
        assert count(store, "store_record") == whole
        assert count(store, "store_recordgroup WHERE stale")

    store("import", logs)
    assert not count(store, "store_recordgroup WHERE stale")
    assert not count(store, "store_importedfile WHERE NOT finished")
    assert count(store, "store_importedfile_projects") == count(undisturbed, "store_importedfile_projects")
    assert store.json("report") == undisturbed.json("report")


def test_a_server_that_is_killed_ten_times_keeps_all_that_it_acknowledged(store, one_writers_report):
    random = Random(2)
    unsent, acknowledged = batches(random.sample(EXCHANGES, len(EXCHANGES)), 10), []

    def send_some(server, number):
        """Never repeats what was acknowledged, so a loss shows in the report."""
        with client(server) as sender, suppress(httpx2.TransportError):
            for _ in range(number):
                assert send(sender, unsent[0]).status_code == 200
                acknowledged.extend(unsent.pop(0))

    with running(rigged(store, halt_at=[MIGRATED.format("accounts"), 1]), "serve", "--port", "0") as server:
        server.kill_when_halted()
    moments = [(pattern, random.randint(2, 3)) for pattern in (*ARCHIVING, *NOTING)]
    moments += [(pattern, 1) for pattern in ANALYSING]
    # The last server dies with a claim, which nothing but its successor can take over.
    for moment in [*random.sample(moments, 8), (ANALYSING[-1], 1)]:
        with ThreadPoolExecutor() as threads, serving(rigged(store, halt_at=moment)) as server:
            sending = threads.submit(send_some, server, 3)
            server.kill_when_halted()
            sending.result()
        assert len(acknowledged) <= count(store, "store_record") < len(EXCHANGES)
    assert acknowledged
    assert count(store, "store_recordgroup WHERE stale AND claimed_until IS NOT NULL")

    with serving(rigged(store)) as server:
        wait_for_analysis(store)
        send_some(server, len(unsent))
        wait_for_analysis(store)
    assert placeless(store.json("report")) == one_writers_report
