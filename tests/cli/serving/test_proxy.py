"""The proxy as a real process, between a client and the fake API."""

import gzip
import http.client
import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import anthropic
import pytest

from compactview.capture.proxy import MAX_RECORDED_BYTES
from tests.fake_api import MODEL, ON_DEMAND, FakeApi, Reply
from tests.waiting import until

REQUEST = {"model": MODEL, "max_tokens": 99, "messages": [{"role": "user", "content": "Grüße"}]}
BODY = json.dumps(REQUEST, indent=3).encode()
STREAMED = json.dumps(REQUEST | {"stream": True}).encode()


class Running:
    def __init__(self, process, log):
        self.process, self.log = process, log
        self.url, self.port = re.search(r"(http://127.0.0.1:(\d+))", process.stderr.readline()).groups()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", int(self.port), timeout=20)

    def send(self, body=BODY, headers=None, target="/v1/messages", method="POST"):
        with closing(self.connect()) as connection:
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return response, response.read()

    def open_stream(self):
        connection = self.connect()
        connection.request("POST", "/v1/messages", STREAMED)
        response = connection.getresponse()
        assert response.readline() == b"event: message_start\n"
        return connection, response

    def stop(self):
        """The records, which SIGTERM must have flushed."""
        self.process.terminate()
        self.stderr = self.process.communicate(timeout=30)[1]
        assert (self.process.returncode, "Traceback" in self.stderr) == (0, False), self.stderr
        return [json.loads(line) for line in self.log.read_bytes().splitlines()] if self.log.is_file() else None


@pytest.fixture
def start(fake_api, cli):
    with ExitStack() as stack:

        def start(upstream=fake_api.url, to="log.jsonl"):
            process = stack.enter_context(cli.start("proxy", "--to", to, "--upstream", upstream, "--port", "0"))
            stack.callback(process.kill)
            return Running(process, cli.folder / "log.jsonl")

        yield start


@pytest.fixture
def proxy(start):
    return start()


@pytest.fixture
def dead_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def test_bytes_status_and_headers_pass_unchanged(proxy, fake_api):
    fake_api.script(Reply(status=429, gzip=True, headers={"Set-Cookie": ["a=1", "b=2"]}), Reply(gzip=True))
    headers = {"x-api-key": "secret-key", "anthropic-beta": f"{ON_DEMAND}, other", "accept-encoding": "gzip"}
    labels = {"Compactview-Conversation": "c1", "Compactview-Project": "shop", "Compactview-User": "Zoë".encode()}
    response, body = proxy.send(headers=headers | labels | {"Compactview-Other": "x"}, target="/v1/messages?a=%2f+b")
    _, stream = proxy.send(STREAMED)
    first, second = fake_api.requests
    assert (first.raw, first.target) == (BODY, "/v1/messages?a=%2f+b")
    assert dict(first.headers) == headers | {"host": fake_api.url[7:], "content-length": str(len(BODY))}
    assert (response.status, body, stream) == (429, first.sent, second.sent)
    assert response.headers.get_all("set-cookie") == ["a=1", "b=2"]
    assert [len(response.headers.get_all(name)) for name in ("server", "date")] == [1, 1]
    assert "cookie" not in second.headers
    failed, streamed = proxy.stop()
    assert (failed["request"], failed["status"], failed["betas"]) == (REQUEST, 429, [ON_DEMAND, "other"])
    assert (failed["conversation"], failed["project"], failed["user"]) == ("c1", "shop", "Zoë")
    assert failed["response"]["error"]["type"] == "rate_limit_error"
    assert streamed["response"] == gzip.decompress(stream).decode()
    assert "secret-key" not in proxy.log.read_text()


def test_a_chunked_gzipped_request_is_recorded(proxy, fake_api):
    packed = gzip.compress(BODY)
    response, _ = proxy.send(iter([packed[:9], packed[9:]]), {"content-encoding": "gzip"})
    assert (response.status, fake_api.requests[0].raw) == (200, packed)
    assert proxy.stop()[0]["request"] == REQUEST


def test_check_names_a_mistake_made_through_the_proxy(proxy, fake_api, cli):
    with pytest.raises(anthropic.BadRequestError):
        fake_api.client(base_url=proxy.url).beta.messages.create(**REQUEST, compaction={"type": "summarize"})
    proxy.stop()
    assert "log.jsonl:1: error beta-missing" in cli("check", "log.jsonl", status=1).stdout


def test_64_streams_are_open_at_once_and_all_recorded(proxy, fake_api):
    hold = threading.Event()
    fake_api.script(*[Reply(hold=hold)] * 64)
    with ThreadPoolExecutor(64) as pool:
        streams = list(pool.map(lambda _: proxy.open_stream(), range(64)))
    hold.set()
    for connection, response in streams:
        assert b"message_stop" in response.read()
        connection.close()
    assert sorted(record["response"] for record in proxy.stop()) == sorted(r.sent.decode() for r in fake_api.requests)


@pytest.mark.parametrize("streamed", [True, False])
def test_hanging_up_closes_the_upstream_call_and_is_recorded(proxy, fake_api, streamed):
    hold = threading.Event()
    fake_api.script(Reply(hold=hold, pause=0.05))
    if streamed:
        connection, response = proxy.open_stream()
        response.close()
    else:
        (connection := proxy.connect()).request("POST", "/v1/messages", BODY)
        until(lambda: fake_api.requests)
    connection.close()
    until(proxy.log.read_bytes)
    hold.set()
    assert fake_api.requests[0].abandoned.wait(20)
    [record] = proxy.stop()
    assert ("message_start" if streamed else "closed before an answer") in str(record["response"])


def test_an_unfinished_upload_is_no_call(proxy):
    with closing(proxy.connect()) as connection:
        connection.request("POST", "/v1/messages", BODY[:20], {"content-length": "9999"})
    assert proxy.send()[0].status == 200
    assert len(proxy.stop()) == 1


def test_a_stream_that_breaks_off_does_so_for_the_client_too(proxy, fake_api):
    fake_api.script(Reply(cut_after=3))
    with pytest.raises(http.client.IncompleteRead):
        proxy.send(STREAMED)
    assert proxy.stop()[0]["response"] == fake_api.requests[0].sent.decode()


def test_a_stream_that_outlasts_the_proxy_is_recorded(proxy, fake_api):
    fake_api.script(Reply(hold=(hold := threading.Event())))
    connection, _ = proxy.open_stream()
    with closing(connection):
        assert "message_start" in proxy.stop()[0]["response"]
    hold.set()


def test_only_the_upstream_is_ever_contacted(start, fake_api):
    with FakeApi() as other:
        proxy, host = start(f"{fake_api.url}/gateway/"), other.url.removeprefix("http://")
        for method, target in ("POST", f"{other.url}/v1/messages"), ("CONNECT", host), ("POST", f"@{host}/v1/messages"):
            assert proxy.send(None, target=target, method=method)[0].status == 400
        proxy.send(target=f"//{host}/v1/messages")
        fake_api.script(Reply(status=307, headers={"location": f"{other.url}/v1/messages"}))
        response, _ = proxy.send(headers={"host": host, "x-forwarded-host": host})
        assert (response.status, response.headers["location"]) == (307, f"{other.url}/v1/messages")
        assert other.requests == []
    assert [r.target for r in fake_api.requests] == [f"/gateway//{host}/v1/messages", "/gateway/v1/messages"]
    assert {r.headers["host"] for r in fake_api.requests} == {fake_api.url.removeprefix("http://")}


def test_other_endpoints_are_forwarded_and_not_recorded(proxy, fake_api):
    client = fake_api.client(base_url=proxy.url)
    assert client.models.retrieve(MODEL).id == MODEL
    assert client.messages.count_tokens(model=MODEL, messages=REQUEST["messages"]).input_tokens > 0
    assert proxy.stop() == []


def test_an_unreachable_upstream_is_a_502_that_the_sdk_reads(start, fake_api, dead_url):
    proxy = start(dead_url)
    with pytest.raises(anthropic.InternalServerError) as caught:
        fake_api.client(base_url=proxy.url).messages.create(**REQUEST)
    assert (caught.value.status_code, caught.value.body["error"]["type"]) == (502, "api_error")
    [record] = proxy.stop()
    assert (record["request"], record["response"]["type"]) == (REQUEST, "error")


def test_calls_go_through_while_the_log_cannot_be_written(proxy):
    proxy.log.unlink()
    proxy.log.mkdir()
    assert [proxy.send()[0].status for _ in range(3)] == [200] * 3
    proxy.stop()
    assert proxy.stderr.count("cannot be written") == 1


def test_calls_go_through_and_wait_on_disk_while_the_server_is_down(start, dead_url, cli):
    proxy = start(to=dead_url)
    assert proxy.send()[0].status == 200
    proxy.stop()
    assert cli.json("check", str(cli.home / "unsent"))["totals"]["calls"] == 1


def test_a_call_too_large_to_record_is_passed_on_with_a_warning(proxy, fake_api):
    proxy.send(b"x" * (MAX_RECORDED_BYTES + 1))
    assert len(fake_api.requests[0].raw) == MAX_RECORDED_BYTES + 1
    assert proxy.stop() == []
    assert "not recorded" in proxy.stderr


def test_an_unreadable_encoding_is_passed_on_with_a_warning(proxy, fake_api):
    fake_api.script(Reply(gzip=True, headers={"content-encoding": "compress"}))
    assert proxy.send()[1] == fake_api.requests[0].sent
    assert proxy.stop()[0]["request"] == REQUEST
    assert "encoded as 'compress'" in proxy.stderr


def test_a_call_that_can_never_work_is_refused(cli, fake_api):
    def refusal(to="log.jsonl", upstream=fake_api.url, port=0):
        return cli("proxy", "--to", to, "--upstream", upstream, "--port", str(port), status=2).stderr

    assert "http:// or https://" in refusal(upstream=fake_api.url.removeprefix("http://"))
    assert "hunter2" not in refusal(upstream=fake_api.url.replace("//", "//me:hunter2@"))
    assert "cannot be written" in refusal(to=".")
    assert "cannot listen" in refusal(port=fake_api.server_port)


def test_it_runs_without_django(start, cli):
    cli.write("django.py", "raise SystemExit('Django was imported')")
    proxy = start()
    assert proxy.send()[0].status == 200
    assert len(proxy.stop()) == 1
