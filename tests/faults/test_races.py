"""The moments that many writers meet only now and then, brought about on purpose."""

import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from compactview.analysis.pipeline import VERSION
from compactview.store.database.locks import writing
from compactview.store.database.snapshots import snapshot
from compactview.store.derive import pending
from compactview.store.ingest import importing
from compactview.store.models import Compaction, Conversation, ImportedFile, Project, Record, RecordGroup
from compactview.store.purge import deleting
from compactview.store.wakeup import work_added
from tests.builders import Client, log
from tests.cli.databases import CLUSTER
from tests.cli.running import call, failed_compaction
from tests.faults.traffic import DETAILS, LISTS, TRANSCRIPTS
from tests.waiting import PATIENCE
from tests.web.routes import things_in, views

pytestmark = pytest.mark.django_db(transaction=True)


def take(text):
    importing.Importer().read(io.BytesIO(text.encode()), ImportedFile(name="log"))


def elsewhere(threads, work):
    def with_own_connection():
        try:
            return work()
        finally:
            connection.close()

    return threads.submit(with_own_connection)


@contextmanager
def overtaken(work, is_due):
    """Another thread does all the work just before the first statement that is due."""
    done = []

    def wrapper(execute, statement, *rest):
        if not done and is_due(statement):
            with ThreadPoolExecutor() as threads:
                done.append(elsewhere(threads, work).result())
        return execute(statement, *rest)

    with connection.execute_wrapper(wrapper):
        yield
    assert done


def nth(number, text=""):
    matches = count(1)
    return lambda statement: text in statement and next(matches) == number


def second_in_snapshot():
    seen = []

    def is_due(statement):
        if seen or statement.startswith(("BEGIN DEFERRED", "SET TRANSACTION")):
            seen.append(statement)
        return sum('"store_' in earlier for earlier in seen) == 2

    return is_due


def after(text):
    """The first statement after the transaction that holds this one."""
    seen = []

    def is_due(statement):
        seen.append(statement)
        return not connection.in_atomic_block and any(text in earlier for earlier in seen)

    return is_due


def delete_everything():
    deleting.delete_project(Project.objects.get())


@pytest.mark.parametrize("page", [page for page in LISTS + DETAILS if "csv" not in page])
def test_a_page_that_a_deletion_overtakes_shows_the_moment_before(client, page, monkeypatch):
    # The deletion would wait for the very reader that waits for it.
    monkeypatch.setattr(deleting, "CHECKPOINT_SECONDS", 0)
    take(TRANSCRIPTS[0])
    pending.Analyst().settle()
    path = page.format(c=Conversation.objects.get().pk, k=Compaction.objects.get().pk)
    client.get(path)
    before = client.get(path)
    with overtaken(delete_everything, second_in_snapshot()):
        during = client.get(path)
    assert (during.status_code, len(during.content)) == (200, len(before.content))


def test_no_page_writes_in_its_snapshot(client):
    """Other tests would not notice, since theirs is a transaction that may write."""
    take(TRANSCRIPTS[0] + failed_compaction())
    pending.Analyst().settle()
    addresses = {address for project in Project.objects.all() for _, address in views(things_in(project))}
    for address in addresses:
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address).status_code < 500
        assert not {query["sql"].split()[0] for query in queries} & {"INSERT", "UPDATE", "DELETE"}, address
    assert len(addresses) > 50


def test_a_batch_is_acknowledged_though_its_project_is_deleted_before_the_answer(client, monkeypatch):
    monkeypatch.setattr(work_added, "set", delete_everything)
    answer = client.post("/api/v1/exchanges", call(), content_type="application/x-ndjson")
    assert (answer.json()["added"], Project.objects.count()) == (1, 0)


def test_a_deletion_that_a_merge_overtakes_still_deletes():
    first, *later = Client().talk(3).records
    take(log(later).decode())
    pending.Analyst().settle()
    looked_up = Conversation.objects.get()
    take(log([first]).decode())
    pending.Analyst().settle()
    assert Conversation.objects.get() != looked_up
    deleting.delete_conversation(looked_up)
    assert not Record.objects.exists()


def test_an_analysis_that_a_merge_overtakes_is_no_failure():
    take(call("early") + call("late"))
    absorbed, growing = RecordGroup.objects.order_by("pk")

    def merge():
        with writing("default"):
            absorbed.record_set.update(record_group=growing)

    with overtaken(merge, nth(2, 'FROM "store_record"')):
        pending.Analyst().analyse([growing])
    assert Conversation.objects.get().record_group == growing


def test_a_rebuild_that_begins_during_another_is_carried_out():
    take(call())
    rebuild = partial(pending.rebuild, RecordGroup.objects.all())
    rebuild()
    with overtaken(rebuild, after('DELETE FROM "store_link"')):
        pending.Analyst().settle()
    assert list(RecordGroup.objects.values_list("stale", "version")) == [(False, VERSION)]


@pytest.mark.skipif(bool(CLUSTER), reason="only SQLite has a log to empty")
def test_a_deletion_that_waits_for_a_backup_lets_writers_in(monkeypatch):
    take(call())
    waiting = threading.Event()

    def wait(seconds):
        waiting.set()
        time.sleep(seconds)

    monkeypatch.setattr(deleting, "CHECKPOINT_SECONDS", PATIENCE)
    monkeypatch.setattr(deleting, "time", SimpleNamespace(monotonic=time.monotonic, sleep=wait))
    with ThreadPoolExecutor() as threads:
        with snapshot():
            assert Project.objects.exists()
            deletion = elsewhere(threads, delete_everything)
            assert waiting.wait(PATIENCE)
            elsewhere(threads, partial(take, call("meanwhile"))).result()
            assert not deletion.done()
        deletion.result()
    assert Path(f"{connection.settings_dict['NAME']}-wal").stat().st_size == 0
