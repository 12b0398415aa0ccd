import pytest
from playwright.sync_api import expect

from tests.browser.conftest import serving
from tests.builders import check, log
from tests.web.hostile import ODD, UNPRINTABLE, records

RECORDS = records(ODD + UNPRINTABLE)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("hostile")) as address:
        yield address


def test_recorded_text_stays_text_in_the_browser(page):
    headers = {"Content-Type": "application/x-ndjson"}
    assert page.request.post("/api/v1/exchanges", data=log(RECORDS), headers=headers).ok
    (conversation,) = check(RECORDS)["conversations"]
    own = f"conversation={conversation['id']}"
    page.goto(f"/conversations/?{own}")
    expect(page.locator("td.title")).to_contain_text("<blink>")
    compaction = conversation["compactions"][0]["id"]
    for address in (f"/conversations/{conversation['id']}/", f"/compactions/{compaction}/?", f"/costs/?{own}"):
        page.goto(address)
        expect(page.locator("main")).to_contain_text("<blink>")
        expect(page.locator("[data-chart] .plot:not(:has(svg))")).to_have_count(0)
        expect(page.locator("blink, [onerror], a[href^='javascript:'], [data-chart] svg a")).to_have_count(0)
