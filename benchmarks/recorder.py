"""Measures what the recorder adds to a call with a 600 kB request, against the same client without it."""

import argparse
import json
import os
import platform
import statistics
import tempfile
import time
from pathlib import Path

import anthropic
import httpx2

from compactview.capture import Recorder

REPLY = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-opus-5-5",
    "content": [{"type": "text", "text": "Done."}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 150_000, "output_tokens": 500},
}
DELTA = {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "word "}}
EVENTS = [{"type": "message_start", "message": REPLY}, *[DELTA] * 200, {"type": "message_stop"}]
CHUNKS = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in EVENTS]
MESSAGES = [
    {"role": ("user", "assistant")[turn % 2], "content": [{"type": "text", "text": f"Line {turn} of a file.\n" * 70}]}
    for turn in range(401)
]


def client(stream: bool, latency: float, *middleware: Recorder) -> anthropic.Anthropic:
    """Answered in memory, so that no socket's noise hides the difference."""

    def answer(request: httpx2.Request) -> httpx2.Response:
        time.sleep(latency)
        return httpx2.Response(200, content=iter(CHUNKS)) if stream else httpx2.Response(200, json=REPLY)

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    return anthropic.Anthropic(api_key="dummy", base_url="http://127.0.0.1", http_client=http, middleware=middleware)


def timed_call(api: anthropic.Anthropic, stream: bool) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.thread_time()
    list(api.messages.create(model=REPLY["model"], max_tokens=100, messages=MESSAGES, stream=stream))
    return time.perf_counter() - wall, time.thread_time() - cpu


def compare(log: Path, stream: bool, calls: int, latency: float) -> None:
    """The two clients take turns, two calls at a time, so that each bears its own background work."""
    recorder = Recorder(log)
    clients = client(stream, latency), client(stream, latency, recorder)
    times: tuple[list[tuple[float, float]], ...] = [], []
    process_cpu = [0.0, 0.0]
    for _ in range(calls // 2):
        for side, api in enumerate(clients):
            started = time.process_time()
            times[side].extend(timed_call(api, stream) for _ in range(2))
            recorder.close()
            process_cpu[side] += time.process_time() - started
    with log.open("rb") as lines:
        assert sum(1 for _ in lines) == len(times[1])
    pairs = list(zip(*times, strict=True))
    wall, cpu = (statistics.median(recorded[clock] - plain[clock] for plain, recorded in pairs) for clock in (0, 1))
    print(
        f"{'streamed' if stream else 'whole':8}  calling thread {cpu * 1000:+.2f} ms CPU"
        f" (on {statistics.median(plain[1] for plain in times[0]) * 1000:.2f}), {wall * 1000:+.2f} ms elapsed;"
        f" all threads {(process_cpu[1] - process_cpu[0]) / len(times[1]) * 1000:+.2f} ms CPU"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100, help="for each client; at least 2")
    parser.add_argument("--latency", type=float, default=0.05, help="seconds that the model takes to answer")
    options = parser.parse_args()
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"request of {len(json.dumps(MESSAGES, separators=(',', ':'))) // 1000} kB in {len(MESSAGES)} messages")
    with tempfile.TemporaryDirectory() as folder:
        for stream in (False, True):
            compare(Path(folder, f"{stream}.jsonl"), stream, options.calls, options.latency)


if __name__ == "__main__":
    main()
