"""The three jobs, with no pointer and no focus set from outside."""

import re

from playwright.sync_api import expect

MOST_TABS = 120


def tab_to(page, target):
    target = target.first
    expect(target).to_be_visible()
    page.wait_for_load_state()
    for _ in range(MOST_TABS):
        if target.evaluate("(element) => element === document.activeElement"):
            expect(target).not_to_have_css("outline-style", "none")
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {target}")


def press(page, target):
    tab_to(page, target)
    page.keyboard.press("Enter")


def follow(page, name, heading):
    press(page, page.get_by_role("link", name=name, exact=True))
    expect(page.locator("h1")).to_contain_text(heading)
    page.wait_for_load_state()


def test_browsing(page):
    page.goto("/")
    follow(page, "Conversations", "Conversations")
    tab_to(page, page.get_by_label("Title or label"))
    page.keyboard.type("Fix checkout latency\n")
    expect(page.locator("#results tbody tr")).to_have_count(1)
    follow(page, "Fix checkout latency", "Fix checkout latency")
    for number in (1, 2):
        page.keyboard.press("j")
        expect(page.locator("h1")).to_contain_text(f"Compaction {number} of")
        page.wait_for_load_state()
    expect(page.locator(".finding").first).to_contain_text("Never run migrations")
    lost = page.locator(".before .line.lost.system")
    press(page, lost.locator("summary"))
    expect(lost.locator(".message-body")).to_contain_text("Staging only until Monday")


def test_reviewing_an_incident(page):
    page.goto("/")
    page.keyboard.press("/")
    expect(page.get_by_label("Phrase", exact=True)).to_be_focused()
    page.keyboard.type("never run migrations\n")
    follow(page, "Compaction 2", "Compaction 2 of")
    finding = page.locator(".finding", has_text="Never run migrations")
    press(page, finding.locator("summary"))
    press(page, finding.get_by_role("button", name="Confirm"))
    expect(finding.locator("summary .badge")).to_have_text("Confirmed")
    follow(page, "Incident report", "Incident report")
    with page.expect_download() as download:
        press(page, page.get_by_role("link", name="Download Markdown"))
    assert "Compaction 2 dropped it." in download.value.path().read_text()


def test_reviewing_the_cost_of_a_month(page):
    page.goto("/?project=samples")
    follow(page, "Costs", "Costs")
    press(page, page.get_by_role("navigation", name="Period").get_by_role("link"))
    expect(page).to_have_url(re.compile("since="))
    press(page, page.get_by_text("Show as a table"))
    expect(page.locator(".chart td.figure").first).to_have_text(re.compile(r"^\$\d+\.\d\d"))
    press(page, page.locator("#breakdown").get_by_role("link", name="Model"))
    expect(page.locator("#breakdown tbody")).to_contain_text("claude-")
    spend = page.locator(".tiles dd").first.inner_text()
    with page.expect_download() as download:
        press(page, page.get_by_role("link", name="CSV"))
    assert "claude-" in download.value.path().read_text()
    follow(page, "Monthly review", "Cost review")
    expect(page.locator(".facts dd").first).to_have_text(spend)


def test_the_keyboard_goes_on_inside_what_it_unfolded(page):
    page.goto("/compactions/u5eeciqd3v3a/lineage/")
    press(page, page.locator("a.fold"))

    expect(page.locator(".line > summary").first).to_be_focused()


def test_two_keys_turn_the_pages_of_a_list(page):
    page.goto("/costs/?by=iteration")
    for key, number in ((".", "2"), (".", "3"), (",", "2")):
        page.keyboard.press(key)
        expect(page.get_by_role("spinbutton", name="Page")).to_have_value(number)
        page.wait_for_load_state()
