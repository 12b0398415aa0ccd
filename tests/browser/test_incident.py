import pytest
from playwright.sync_api import expect

from compactview.samples.stories.checkout import RULE
from tests.browser.conftest import PATIENCE_MS


def test_the_samples_incident_is_solved_in_five_clicks(page, tmp_path):
    clicks = []

    def click(name):
        clicks.append(name)
        page.get_by_role("link", name=name, exact=True).first.click()

    page.goto("/conversations/")
    click("Search")
    page.get_by_label("Phrase", exact=True).fill("never run migrations")
    page.keyboard.press("Enter")
    expect(page.locator(".trace").first).to_contain_text("Compaction 2 left no trace")
    click("Compaction 2")
    expect(page.locator("h1")).to_contain_text("Compaction 2 of")
    click("Read the original")
    expect(page.locator(".message.human")).to_contain_text(RULE)
    click("Incident report")
    with page.expect_download() as download:
        click("Download HTML")

    assert len(clicks) <= 5
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    with page.context.browser.new_context(offline=True) as offline:
        offline.set_default_timeout(PATIENCE_MS)
        report = offline.new_page()
        report.goto(saved.as_uri())
        expect(report.locator("main")).to_contain_text("Compaction 2 dropped it.")
        expect(report.locator("pre", has_text=RULE).first).to_contain_text("Can you reproduce it?")
        expect(report.locator("img").first).not_to_have_js_property("naturalWidth", 0)
        expect(report.locator("h2").first).to_have_css("border-bottom-style", "solid")


def test_a_finding_is_marked_where_it_stands_and_reopened_from_a_list(page):
    page.goto("/findings/lost-system-message/")
    page.locator(".finding-list a").first.click()
    finding = page.locator(".finding[open]")
    finding.get_by_label("Note").fill("It is in the system prompt now")
    finding.get_by_role("button", name="Fixed").click()
    expect(finding.locator("summary .badge")).to_have_text("Fixed")

    page.goto("/findings/lost-system-message/?status=fixed")
    expect(page.locator(".finding-list li")).to_contain_text("It is in the system prompt now")
    page.get_by_label("Choose finding 1").check()
    page.get_by_role("button", name="Reopen").click()
    expect(page.locator("#results")).to_contain_text("No such finding has this status.")


@pytest.mark.parametrize("width", [390, 700, 1280])
def test_long_statements_wrap_within_the_report(page, width):
    page.set_viewport_size({"width": width, "height": 844})
    page.goto("/conversations/hslw25mm4rta/incident/")

    expect(page.get_by_role("columnheader", name="The user said")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == width
