"""Measures the time from sending a call to seeing its finding on an open page. Needs chromium on PATH."""

import argparse
import os
import platform
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

from agent import Agent
from playwright.sync_api import Page, sync_playwright

ROUNDS = 8


def send(page: Page, lines: bytes) -> None:
    answer = page.request.post("/api/v1/exchanges", data=lines, headers={"Content-Type": "application/x-ndjson"})
    if not answer.ok or answer.json()["problems"]:
        sys.exit(f"The calls were not stored: {answer.text()}")


def addresses(page: Page, agent: Agent) -> dict[str, str]:
    while (report := page.request.get("/api/v1/report", params={"project": agent.name}).json())["analysing"]:
        time.sleep(0.1)
    conversation = report["conversations"][0]
    return {
        "Overview": "/",
        "Conversation": f"/conversations/{conversation['id']}/",
        "Compaction": f"/compactions/{conversation['compactions'][-1]['id']}/",
    }


def until_seen(page: Page, agent: Agent) -> float:
    """The agent loses a system message to a compaction."""
    rule = f"Deploy only to stage {agent.calls}"
    agent.messages.append({"role": "system", "content": rule})
    lines = agent.turn() + agent.compact() + agent.turn()
    # Anywhere between two of the page's polls.
    page.wait_for_timeout(random.uniform(0, 1000))
    start = time.perf_counter()
    send(page, lines)
    page.wait_for_function(
        """(rule) => [...document.querySelectorAll(".finding-list a, .finding .what")].some((finding) =>
            finding.textContent.includes(rule) && finding.getBoundingClientRect().top < innerHeight)""",
        arg=rule,
    )
    return time.perf_counter() - start


def measure(address: str, chromium: str, calls: int) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(base_url=address, viewport={"width": 1440, "height": 900})
        agent = Agent("live")
        send(page, b"".join(agent.call() for _ in range(calls)))
        for name, path in addresses(page, agent).items():
            page.goto(path)
            times = [until_seen(page, agent) for _ in range(ROUNDS)]
            print(f"{name:<14}median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000, help="the length of the conversation, beside the samples")
    calls = parser.parse_args().calls
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or sys.exit("chromium is not on PATH.")
    print(f"Machine: {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"COMPACTVIEW_HOME": home, "COMPACTVIEW_DATABASE_URL": ""}
        command = [sys.executable, "-m", "compactview", "serve", "--demo", "--port", "0"]
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
            try:
                printed = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr or ())
                address = next(filter(None, printed), None) or sys.exit("The server ended without an address.")
                measure(address[0], chromium, calls)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
