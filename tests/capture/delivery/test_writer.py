import threading

import pytest

from compactview.capture.delivery.writer import open_writer
from tests.capture.delivery.queueing import put
from tests.capture.recording import read_log, run_python, warnings_in


@pytest.fixture
def log(tmp_path):
    return tmp_path / "logs" / "calls.jsonl"


def write(target, *records):
    writer = open_writer(target)
    for record in records:
        put(writer, record)
        writer.close()


def test_the_file_is_private_and_keeps_any_text(log):
    write(log, record := {"text": "Köln \u2028 \n \ud800"})
    assert (read_log(log), log.stat().st_mode & 0o777) == ([record], 0o600)


def test_a_rotated_file_is_let_go(log):
    writer = open_writer(log)
    put(writer, {"n": 1})
    writer.close()
    old = log.rename(log.with_suffix(".1"))
    put(writer, {"n": 2})
    writer.close()
    assert (read_log(old), read_log(log)) == ([{"n": 1}], [{"n": 2}])


def test_half_a_line_from_a_killed_writer_spoils_no_other(log):
    log.parent.mkdir()
    log.write_text('{"n":')
    write(log, {"n": 2})
    assert log.read_text() == '{"n":\n{"n":2}\n'


def test_a_full_disk_leaves_whole_lines_and_one_warning(log):
    code = """
        import resource, sys
        from compactview.capture.delivery.writer import open_writer
        from tests.capture.delivery.queueing import put
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        writer = open_writer(sys.argv[1])
        for size in (1, 2000, 2000, 2):
            put(writer, {"text": "x" * size})
            writer.close()
        assert not {"anthropic", "django"} & set(sys.modules)
    """
    assert run_python(code, log).stderr.count("cannot be written") == 1
    assert read_log(log) == [{"text": "x"}, {"text": "xx"}]


def test_forked_processes_and_pool_workers_share_one_file(log):
    code = """
        import multiprocessing, sys
        from compactview.capture.delivery.writer import open_writer
        from tests.capture.delivery.queueing import put
        writer = open_writer(sys.argv[1])
        def work(first):
            for n in range(first, first + 10):
                put(writer, {"n": n, "text": "x" * 300_000})
        work(0)
        forking = multiprocessing.get_context("fork")
        children = [forking.Process(target=work, args=(first,)) for first in (10, 20, 30)]
        for child in children:
            child.start()
        with forking.Pool(2) as pool:
            pool.map(work, (40, 50))
    """
    run_python(code, log)
    assert sorted(record["n"] for record in read_log(log)) == list(range(60))


def test_memory_is_bounded_while_writing_is_stuck(log, monkeypatch, caplog):
    monkeypatch.setattr("compactview.capture.delivery.writer.MAX_QUEUED_BYTES", 350_000)
    writer, stuck = open_writer(log), threading.Event()
    writer.defer(lambda: stuck.wait() and None, 0)
    for number in range(10):
        put(writer, {"n": number, "text": "x" * 100_000})
    stuck.set()
    writer.close()
    put(writer, {"n": 10, "text": "x" * 100_000})
    writer.close()
    assert [record["n"] for record in read_log(log)] == [0, 1, 2, 10]
    assert len(warnings_in(caplog)) == 1


def test_a_record_that_is_not_json_costs_only_itself(log, caplog):
    write(log, {"n": object()}, {"n": 2})
    assert (read_log(log), len(warnings_in(caplog))) == ([{"n": 2}], 1)


@pytest.mark.parametrize("target", ["", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:port"])
def test_a_target_that_can_never_work_is_refused_at_once(target):
    with pytest.raises(ValueError, match="server"):
        open_writer(target)
