import gzip
import json
import threading

import pytest

from compactview.capture.delivery import server, spool
from compactview.capture.delivery.writer import open_writer
from tests.capture.delivery.queueing import put
from tests.capture.recording import Receiver, run_python, warnings_in
from tests.waiting import until


@pytest.fixture(autouse=True)
def unsent(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPACTVIEW_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("COMPACTVIEW_TOKEN", raising=False)
    monkeypatch.setattr(server, "FIRST_PAUSE", 0.01)
    return tmp_path / "home" / "unsent"


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def send(writer, *numbers):
    for number in numbers:
        put(writer, {"n": number})
        writer.close()


def stored(receiver):
    return sorted(record["n"] for record in receiver.stored)


def waiting(folder):
    return [json.loads(gzip.decompress(path.read_bytes()))["n"] for path in sorted(folder.iterdir())]


@pytest.mark.parametrize("path", ["", "/", "/api/v1/exchanges", "/api/v1/exchanges/"])
def test_a_record_reaches_the_server_without_a_flush(receiver, unsent, path):
    put(open_writer(receiver.url + path, "t0ken"), {"n": 1})
    until(lambda: receiver.stored and not list(unsent.iterdir()))
    [(target, headers)] = receiver.requests
    assert (target, headers["authorization"]) == ("/api/v1/exchanges", "Bearer t0ken")
    assert (headers["content-type"], headers["content-encoding"]) == ("application/x-ndjson", "gzip")


def test_the_token_defaults_to_the_environment(receiver, monkeypatch):
    monkeypatch.setenv("COMPACTVIEW_TOKEN", "t0ken\n")
    send(open_writer(receiver.url), 1)
    assert receiver.requests[0][1]["authorization"] == "Bearer t0ken"


@pytest.mark.parametrize("status", [None, 302, 400, 401, 500, 503])
def test_an_outage_costs_one_warning_and_no_record(receiver, unsent, caplog, status):
    receiver.status = lambda records: status
    send(writer := open_writer(receiver.url, "t0ken"), 1, 2, 3)
    assert waiting(unsent) == [1, 2, 3]
    assert {path.stat().st_mode & 0o777 for path in unsent.iterdir()} == {0o600}
    receiver.status = lambda records: 200
    put(writer, {"n": 4})
    until(lambda: not list(unsent.iterdir()) and len(receiver.stored) == 4)
    assert stored(receiver) == [1, 2, 3, 4]
    [warning] = warnings_in(caplog)
    assert "t0ken" not in warning


def test_many_recorders_share_the_warning_of_an_outage(receiver, caplog):
    receiver.status = lambda records: 503
    for number, writer in enumerate([open_writer(receiver.url) for _ in range(3)]):
        send(writer, number)
    assert len(warnings_in(caplog)) == 1


def test_another_servers_page_is_no_receipt(receiver, unsent):
    receiver.answer = "<h1>Sign in</h1>"
    send(open_writer(receiver.url), 1)
    assert waiting(unsent) == [1]


def test_a_line_that_the_server_cannot_read_is_reported_and_not_sent_again(receiver, unsent, caplog):
    receiver.answer = json.dumps({"added": 0, "duplicates": 0, "problems": [{"line": 1, "message": "no messages"}]})
    send(open_writer(receiver.url), 1, 2)
    [warning] = warnings_in(caplog)
    assert ("no messages" in warning, waiting(unsent)) == (True, [])


def test_a_refused_or_damaged_batch_holds_up_no_other(receiver, unsent):
    receiver.status = lambda records: 503
    send(writer := open_writer(receiver.url), 1, 2, 3, 4)
    min(unsent.iterdir()).write_bytes(b"damaged")
    receiver.status = lambda records: 413 if {"n": 2} in records else 200
    send(writer, 5)
    assert stored(receiver) == [3, 4, 5]


def test_a_slow_server_delays_neither_a_call_nor_the_close(receiver, unsent, monkeypatch, caplog):
    monkeypatch.setattr(server, "FLUSH_SECONDS", 0.01)
    answer = threading.Event()
    receiver.status = lambda records: answer.wait() and 200
    send(open_writer(receiver.url), 1, 2)
    assert (waiting(unsent), len(warnings_in(caplog))) == ([1, 2], 1)
    answer.set()
    until(lambda: stored(receiver) == [1, 2])


def test_a_later_process_sends_what_waits_for_its_own_token(receiver, unsent):
    receiver.status = lambda records: 503
    send(open_writer(receiver.url, "one"), 1)
    send(open_writer(receiver.url, "other"), 2)
    receiver.status = lambda records: 200
    run_python("import sys, compactview.capture.delivery.writer as s; s.open_writer(sys.argv[1], 'one')", receiver.url)
    assert (stored(receiver), waiting(unsent)) == ([1], [2])


@pytest.mark.parametrize(("bound", "value"), [("MAX_BATCHES", 2), ("MAX_BYTES", 60)])
def test_the_oldest_batches_give_way_at_the_bound(receiver, unsent, monkeypatch, caplog, bound, value):
    monkeypatch.setattr(spool, bound, value)
    receiver.status = lambda records: 503
    send(open_writer(receiver.url), 1, 2, 3, 4)
    assert waiting(unsent) == [3, 4]
    assert sum("is full" in warning for warning in warnings_in(caplog)) == 1


def test_without_a_writable_disk_records_are_sent_directly(receiver, unsent, caplog):
    unsent.parent.write_text("not a folder")
    send(writer := open_writer(receiver.url), 1)
    assert (stored(receiver), warnings_in(caplog)) == ([1], [])
    receiver.status = lambda records: 503
    send(writer, 2, 3)
    [warning] = warnings_in(caplog)
    assert "lost" in warning
