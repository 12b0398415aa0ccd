"""Measures what `compactview proxy` adds to the first byte of an answer, and whether it records 64 streams at once.

Run it from the checkout as `python -m benchmarks.proxy`: the upstream is the fake API of the tests.
"""

import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from tests.fake_api import MODEL, FakeApi, Reply

ROUNDS = 200
STREAMS = 64
# An agent does some work between two calls, in which the proxy writes its record.
PAUSE = 0.04
MESSAGES = [{"role": ("user", "assistant")[n % 2], "content": f"Message {n}. " + "word " * 1185} for n in range(101)]
BODY = json.dumps({"model": MODEL, "max_tokens": 99, "stream": True, "messages": MESSAGES}).encode()


@contextmanager
def proxy(api: FakeApi, log: Path) -> Iterator[int]:
    command = [sys.executable, "-m", "compactview", "proxy", "--to", str(log), "--upstream", api.url, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.findall(r":(\d+)", process.stderr.readline())[0])
        finally:
            process.terminate()


def first_byte(connection: HTTPConnection, all_open: threading.Barrier | None = None) -> float:
    start = time.perf_counter()
    connection.request("POST", "/v1/messages", BODY)
    response = connection.getresponse()
    response.read(1)
    elapsed = time.perf_counter() - start
    if all_open:
        all_open.wait(60)
    if b"message_stop" not in response.read():
        raise SystemExit("A stream was not complete.")
    return elapsed * 1000


def complete_records(log: Path) -> int:
    records = map(json.loads, log.read_bytes().splitlines())
    return sum(record["request"]["messages"] == MESSAGES and "message_stop" in record["response"] for record in records)


def latency(api: FakeApi, log: Path) -> None:
    with proxy(api, log) as port:
        routes = {"direct": HTTPConnection("127.0.0.1", api.server_port), "proxied": HTTPConnection("127.0.0.1", port)}
        times: dict[str, list[float]] = {name: [] for name in routes}
        for _ in range(ROUNDS):
            for name, connection in routes.items():
                times[name].append(first_byte(connection))
                time.sleep(PAUSE)
            api.requests.clear()
    added = [proxied - direct for direct, proxied in zip(*times.values(), strict=True)]
    print(f"First byte on a {len(BODY) // 1000} kB request, {ROUNDS} rounds, {complete_records(log)} recorded:")
    for name, values in (times | {"added": added}).items():
        median, slow = statistics.median(values), statistics.quantiles(values, n=20)[-1]
        print(f"  {name:8} median {median:5.1f} ms, 95th percentile {slow:5.1f} ms")


def concurrency(api: FakeApi, log: Path) -> None:
    hold = threading.Event()
    all_open = threading.Barrier(STREAMS, hold.set)
    api.script(*[Reply(hold=hold)] * STREAMS)

    def stream(port: int) -> None:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            first_byte(connection, all_open)

    with proxy(api, log) as port, ThreadPoolExecutor(STREAMS) as pool:
        list(pool.map(stream, [port] * STREAMS))
    print(f"{STREAMS} streams open at once: {complete_records(log)} recorded in full")


if __name__ == "__main__":
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with FakeApi() as fake, tempfile.TemporaryDirectory() as folder:
        latency(fake, Path(folder, "latency.jsonl"))
        concurrency(fake, Path(folder, "streams.jsonl"))
