import signal
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.cli.running import call


@pytest.fixture
def busy_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield str(listener.getsockname()[1])


def status(port, host):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", "/static/django_htmx/django-htmx.js", headers={"Host": host})
        return connection.getresponse().status


def test_serve_imports_answers_only_its_own_host_and_stops_on_interrupt(store):
    with store.start("serve", store.write("a.jsonl", call()), "--port", "0") as server:
        try:
            assert "1 new call" in server.stderr.readline()
            port = urlsplit(server.stderr.readline().split()[3]).port
            assert status(port, f"localhost:{port}") == 200
            assert status(port, "foreign.invalid") == 400
            server.send_signal(signal.SIGINT)
            assert server.communicate(timeout=60) == ("", "")
            assert server.returncode == 0
        finally:
            server.kill()


@pytest.mark.parametrize("host", ["0.0.0.0", "", "0"])
def test_a_host_that_is_not_loopback_is_refused(cli, busy_port, host):
    # The port is taken, so that nothing listens even if the refusal breaks.
    assert "not a loopback address" in cli("serve", "--host", host, "--port", busy_port, status=2).stderr


def test_a_busy_port_is_refused_before_anything_is_imported(cli, busy_port):
    assert cli("serve", "--demo", "--port", busy_port, status=2).stderr == (
        f"Error: cannot listen on 127.0.0.1:{busy_port}: Address already in use. Choose another with --port\n"
    )
    assert not cli.home.exists()


def test_serve_does_not_start_when_its_paths_hold_nothing(store):
    assert "no Messages call" in store("serve", store.write("notes.txt", "Hello"), "--port", "0", status=2).stderr
