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


def on_screen(address: str, conversation: str, chromium: str) -> tuple[float, float]:
    """Seconds until a browser with an empty cache has painted the conversation's text, and then its chart."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1440, "height": 900})
        page.goto(f"{address}/conversations/{conversation}/", wait_until="commit")
        page.locator(".main-svg").first.wait_for(timeout=120_000)
        chart = page.evaluate("performance.now()")
        text = page.evaluate("performance.getEntriesByName('first-contentful-paint')[0].startTime")
    return text / 1000, chart / 1000
