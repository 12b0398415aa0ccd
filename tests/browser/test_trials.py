"""From a lost rule to a better summary, on a server that has a key for the fake API."""

import threading

import pytest
from playwright.sync_api import expect

from compactview.repair.trials.api import KEY_VARIABLE, URL_VARIABLE
from compactview.samples.stories.checkout import RULE, SECOND_SUMMARY
from tests.browser.accessibility import serious_faults
from tests.browser.conftest import serving
from tests.fake_api import MODEL, FakeApi, Reply

KEY = "dummy-key-for-trials"


@pytest.fixture
def api():
    with FakeApi() as api:
        yield api


@pytest.fixture
def server(browser, api, tmp_path):
    """At its most talkative. Fails the test if it has written the key anywhere."""
    variables = {KEY_VARIABLE: KEY, URL_VARIABLE: api.url, "ANTHROPIC_LOG": "debug", "no_proxy": "127.0.0.1"}
    with serving(tmp_path, **variables) as address:
        yield address
    assert b"Sending HTTP Request" in (tmp_path / "log").read_bytes()
    assert [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()] == []


def test_from_a_lost_rule_to_instructions_to_a_trial_and_its_comparison(page, api):
    def look():
        assert KEY not in page.content()
        assert serious_faults(page) == []

    answered = threading.Event()
    api.script(
        Reply(summary=f"{RULE}\n\n{SECOND_SUMMARY}", hold=answered),
        Reply(status=401, error_message=f"There is no key {KEY}."),
    )
    page.goto("/findings/lost-instruction/")
    page.locator(".finding-list a", has_text="Never run migrations").first.click()
    page.locator("details.finding[open]").get_by_role("link", name="Instructions against this").click()
    expect(page.locator("#suggestion")).to_contain_text(RULE)
    suggested = page.locator("#suggestion").text_content()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == suggested
    assert api.requests == []
    look()

    page.get_by_role("link", name="Try again").click()
    expect(page.get_by_text("Asking the API")).to_be_hidden()
    expect(page.get_by_label("Model").locator("option")).to_have_text([MODEL])
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("Estimated cost")
    assert {request.method for request in api.requests} == {"GET"}
    look()

    page.get_by_role("button", name="Send and pay").dblclick()
    expect(page.get_by_text("is writing the summary")).to_be_visible()
    page.reload()
    answered.set()
    expect(page.get_by_role("row").filter(has_text=RULE).get_by_role("cell")).to_contain_text(["Missing", "Quoted"])
    expect(page.locator("#tried")).to_contain_text(RULE)
    expect(page.locator("#recorded")).not_to_contain_text(RULE)
    (sent,) = [request for request in api.requests if request.method == "POST"]
    assert (sent.body["compaction"]["instructions"], sent.headers["authorization"]) == (suggested, f"Bearer {KEY}")
    look()

    page.get_by_role("link", name="Change and try again").click()
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Send and pay").click()
    expect(page.get_by_text("There is no key [removed].")).to_be_visible()
    look()
