"""Chromium against a real server that holds the samples."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

COMMAND = Path(sys.executable).with_name("compactview")
# No test measures time, and a busy machine can take a minute to draw a page.
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


# Playwright runs an event loop, inside which Django refuses queries, so it must stop before other tests start.
@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Browser tests need chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def environment(folder):
    inherited = os.environ.keys() - {"COMPACTVIEW_DATABASE_URL", "DJANGO_SETTINGS_MODULE"}
    return {name: os.environ[name] for name in inherited} | {"COMPACTVIEW_HOME": str(folder / "home")}


@contextmanager
def serving(folder, **variables):
    """The address of a server, whose data and log are in the folder."""
    command, env = [COMMAND, "serve", "--demo", "--port", "0"], environment(folder) | variables
    log = folder / "log"
    with log.open("w") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as run:
        try:
            while not (found := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
                assert run.poll() is None, log.read_text()
                time.sleep(0.1)
            yield found[0]
        finally:
            run.terminate()


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as address:
        yield address


@contextmanager
def visiting(browser, server):
    with browser.new_context(base_url=server, viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


@pytest.fixture
def page(browser, server):
    """Fails the test on a console error or a request to another host."""
    faults = []
    with visiting(browser, server) as page:
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith((f"{server}/", "blob:")) or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture
def compaction_page(page):
    page.goto("/conversations/?title=Fix+checkout+latency")
    page.locator("td.title a").first.click()
    page.locator('main a[href^="/compactions/"]:not([href*="#"])').first.click()
    expect(page.locator("h1")).to_contain_text("Compaction 1 of")
    page.wait_for_load_state()
    return page
