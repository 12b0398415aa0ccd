import itertools
import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from compactview.cli.importing.analysis_process import AnalysisProcess
from tests.cli.running import call
from tests.waiting import until

# Every record is a batch, the first one starts the other process, and that process's id is printed.
EAGER = """
import os, subprocess
from compactview.cli import main, store
from compactview.cli.importing import analysis_process

class Announced(subprocess.Popen):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        print(self.pid, flush=True)

store.start_django()
from compactview.store.ingest import importing

os.cpu_count, subprocess.Popen = lambda: 2, Announced
analysis_process.START_AFTER_CPU_SECONDS, importing.BATCH_RECORDS = 0, 1
main.main()
"""
NAMES = ("first", "second", "third")


def stale_record_groups(home):
    with closing(sqlite3.connect(home / "compactview.sqlite3")) as database:
        return [stale for (stale,) in database.execute("SELECT stale FROM store_recordgroup ORDER BY id")]


@pytest.fixture
def importing(store):
    """An import that waits for more input, whose second process has done what it may. Also that process's id."""
    ordinary, store.program = store.program, ["-c", EAGER]
    with store.start("import", "-") as process:
        store.program = ordinary
        try:
            # Blank lines fill the reader's buffers.
            process.stdin.write("".join(map(call, NAMES)) + "\n" * 300_000)
            process.stdin.flush()
            helper = int(process.stdout.readline())
            until(lambda: stale_record_groups(store.home) == [False, False, True])
            yield process, helper
        finally:
            process.kill()


def test_all_but_the_newest_conversation_is_analysed_while_reading(store, importing):
    process, _ = importing
    assert process.communicate(call("last"), timeout=120)[1] == "Read 1 file: 4 new calls, 0 already known.\n"
    assert stale_record_groups(store.home) == [False] * 4
    assert store.json("report")["totals"]["cost_usd"] == 0.018


def test_the_import_finishes_what_a_killed_second_process_left(store, importing):
    process, helper = importing
    os.kill(helper, signal.SIGKILL)
    process.communicate(call("last"), timeout=120)
    assert process.returncode == 0
    assert stale_record_groups(store.home) == [False] * 4


def test_the_second_process_ends_with_a_killed_import_which_can_be_run_again(store, importing):
    process, _ = importing
    process.kill()
    # They share the standard error, which closes only when both have ended.
    assert process.communicate(timeout=120)[1] == ""
    assert "0 new calls, 3 already known" in store("import", "-", stdin="".join(map(call, NAMES))).stderr
    assert store.json("report")["totals"]["cost_usd"] == 0.0135


@pytest.mark.parametrize(("cores", "seconds", "processes"), [(2, 0.01, 0), (1, 60, 0), (None, 60, 0), (8, 60, 1)])
def test_one_process_is_started_for_a_long_import_with_a_core_to_spare(monkeypatch, cores, seconds, processes):
    started, clock = [], itertools.count(0, seconds)
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    monkeypatch.setattr(time, "process_time", lambda: next(clock))
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: started.append(command) or command)
    core = AnalysisProcess()
    for _ in range(5):
        core.start_if_worthwhile()
    assert len(started) == processes
