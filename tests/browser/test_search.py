import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from compactview.samples.stories.checkout import RULE


def test_a_slash_and_a_phrase_put_the_trace_on_the_first_screen(page):
    page.goto("/imports/")
    page.keyboard.press("/")
    expect(page.get_by_label("Phrase", exact=True)).to_be_focused()
    page.keyboard.type(RULE)
    page.keyboard.press("Enter")
    drop = page.locator(".strip > .dropped")
    expect(drop).to_contain_text("Compaction 2")
    expect(drop).to_be_in_viewport(ratio=1)
    assert "q=Never" in page.url


def test_the_phrase_stays_with_the_reader_until_the_incident_report(page):
    page.goto("/search/?" + urlencode({"q": RULE}))
    page.locator(".strip > .dropped > a").click()
    page.get_by_role("link", name="All", exact=True).click()
    expect(page).to_have_url(re.compile(r"show=all&q=Never"))
    page.locator("h1 a").click()
    page.get_by_role("link", name="Find the message that broke it").click()
    page.get_by_label("Phrase", exact=True).fill("migrate")
    page.keyboard.press("Enter")
    page.locator(".hits .assistant > a").last.click()

    report = page.request.get(page.get_by_role("link", name="Incident report").get_attribute("href")).text()

    assert "Compaction 2 dropped it" in report
    assert "Chosen for this report" in report
