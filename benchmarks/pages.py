"""Times the pages of one conversation on a running server."""

import html
import re
import statistics
import time
from collections import deque
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import urlopen

ROUNDS = 5
# The page notes the time itself, since Playwright looks for an element at ever longer intervals.
_NOTE_CHART = """
    window.chartPainted = new Promise((resolve, reject) => {
      setTimeout(reject, 120_000, "No chart was drawn.");
      (function look() {
        if (document.querySelector(".plot .scatterlayer path")) setTimeout(() => resolve(performance.now()));
        else requestAnimationFrame(look);
      })();
    });
"""
_LINK = re.compile(r'(?:href|hx-get)="(/(?:conversations|calls|messages|compactions)/[a-z2-7]{12}/[^"#]*)')
_PARTICULARS = re.compile(r"(?<=/)(?:[a-z2-7]{12}|\d+)(?=/)|(?<==)[^&]*")


class Visits(NamedTuple):
    """Seconds on the server. Some pages leave an analysis in memory, so their first visit is the slow one."""

    first: float
    median_later: float


def fetch(url: str) -> tuple[float, str]:
    start = time.perf_counter()
    with urlopen(url) as response:
        body = response.read()
    return time.perf_counter() - start, body.decode(errors="replace")


def server_times(address: str, conversation: str) -> dict[str, Visits]:
    """Times one page of each kind that links lead to from the conversation, fragments included."""
    times: dict[str, Visits] = {}
    waiting = deque([f"/conversations/{conversation}/"])
    while waiting:
        path = waiting.popleft()
        if (kind := _PARTICULARS.sub("…", path)) not in times:
            try:
                first, page = fetch(address + path)
            except HTTPError as error:
                raise SystemExit(f"{path} answered with status {error.code}") from None
            times[kind] = Visits(first, statistics.median(fetch(address + path)[0] for _ in range(ROUNDS)))
            # The last link of a kind leads deepest into the conversation.
            waiting += map(html.unescape, reversed(_LINK.findall(page)))
    return times


class OnScreen(NamedTuple):
    """Seconds from the start of a visit, and the CPU seconds of the page's main thread until the chart."""

    text: float
    chart: float
    cpu: float


def on_screen(address: str, conversation: str, chromium: str) -> list[OnScreen]:
    """Visits the conversation's page several times, each with an empty cache."""
    from playwright.sync_api import sync_playwright

    visits = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        for _ in range(ROUNDS):
            with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
                page = context.new_page()
                tools = context.new_cdp_session(page)
                tools.send("Performance.enable", {"timeDomain": "threadTicks"})
                page.add_init_script(_NOTE_CHART)
                page.goto(f"{address}/conversations/{conversation}/", wait_until="commit")
                chart = page.evaluate("chartPainted")
                metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
                text = page.evaluate("performance.getEntriesByName('first-contentful-paint')[0].startTime")
                visits.append(OnScreen(text / 1000, chart / 1000, metrics["TaskDuration"]))
    return visits
