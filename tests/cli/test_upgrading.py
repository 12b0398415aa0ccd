from contextlib import ExitStack, contextmanager

import pytest

from tests.cli.databases import KINDS, as_release, on_postgresql, sql
from tests.cli.running import call
from tests.waiting import until

LATER = "migrations.AddField('project', 'extra', models.IntegerField(null=True))"
ADVICE = "written by a newer compactview: this one does not know its migration store.9001_step. Upgrade"


@contextmanager
def running(command, *arguments):
    with command.start(*arguments) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(command):
    with running(command, "serve", "--port", "0") as server:
        server.url = server.stderr.readline().split()[3]
        yield server


def test_a_newer_store_is_refused_with_advice(store):
    store("backup", "store.backup")
    as_release(store, LATER)("report")
    log = store.write("a.jsonl", call())
    for command in ("report", f"import {log}", "serve --port 0", "backup b", "restore store.backup", "manage migrate"):
        assert ADVICE in store(*command.split(), status=2).stderr


@pytest.mark.parametrize("kind", KINDS)
def test_a_running_server_stops_when_a_newer_release_has_migrated_its_store(stores, kind):
    store = stores.new(kind)
    with serving(store) as server:
        as_release(store, LATER)("report")
        assert ADVICE in server.communicate(timeout=60)[1]
        assert server.returncode == 2


@pytest.mark.parametrize("kind", KINDS)
def test_commands_that_start_at_once_on_a_new_database_all_succeed(stores, kind):
    store = stores.new(kind)
    # Each has loaded Django before any goes on.
    store.program = [
        "-c",
        "from compactview.cli.store import start_django; start_django()\n"
        "import compactview.store.database.upgrading\n"
        "print(flush=True); input(); import compactview.__main__",
    ]
    with ExitStack() as stack:
        processes = [stack.enter_context(running(store, "rebuild")) for _ in range(4)]
        for process in processes:
            process.stdout.readline()
        for process in processes:
            print(file=process.stdin, flush=True)
        assert [process.communicate(timeout=120)[1] for process in processes] == ["Rebuilt 0 conversations.\n"] * 4


@on_postgresql
def test_two_servers_share_the_pending_work(stores):
    store, count = stores.new("postgresql"), 20
    with serving(store) as first, serving(store):
        # Notes which connection analysed each conversation, and gives the other server time to claim the next.
        sql(store.url, "CREATE TABLE analysts (pid int)")
        noting = "BEGIN INSERT INTO analysts VALUES (pg_backend_pid()); PERFORM pg_sleep(0.2); RETURN NEW; END"
        sql(store.url, f"CREATE FUNCTION noting() RETURNS trigger LANGUAGE plpgsql AS '{noting}'")
        sql(
            store.url, "CREATE TRIGGER noting AFTER INSERT ON store_conversation FOR EACH ROW EXECUTE FUNCTION noting()"
        )
        store("import", store.write("a.jsonl", "".join(call(str(n)) for n in range(count))), "--to", first.url)
        until(lambda: sql(store.url, "SELECT count(*) FROM store_recordgroup WHERE stale") == [(0,)])
    assert sql(store.url, "SELECT count(*), count(DISTINCT pid) FROM analysts") == [(count, 2)]


@on_postgresql
def test_a_server_and_its_worker_survive_a_lost_connection(stores):
    store = stores.new("postgresql")
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with serving(store) as server:
        until(lambda: sql(store.url, f"SELECT 1 {others} AND query LIKE '%%store_recordgroup%%'"))
        sql(store.url, f"SELECT pg_terminate_backend(pid) {others}")
        assert "The database failed: " in server.stderr.readline()
        store("import", store.write("a.jsonl", call()), "--to", server.url)
        until(lambda: sql(store.url, "SELECT count(*) FROM store_call") == [(1,)])
