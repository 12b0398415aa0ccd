import re

from playwright.sync_api import expect

from tests.builders import Client, log


def test_from_the_overview_to_a_lost_image_and_its_cost(page):
    page.goto("/")
    page.get_by_role("link", name="Findings", exact=True).click()
    page.locator('a[href^="/findings/"][href*="image"]').first.click()
    page.locator('main a[href^="/compactions/"]').first.click()
    expect(page.locator(".evidence img").first).to_be_visible()
    expect(page.locator(".evidence img").first).not_to_have_js_property("naturalWidth", 0)
    page.locator('a[href="#usage"]').click()
    expect(page.locator("#usage")).to_contain_text(re.compile(r"\$\d"))


def test_keys_step_through_the_compactions(compaction_page):
    for key, number in (("j", 2), ("k", 1)):
        compaction_page.keyboard.press(key)
        expect(compaction_page.locator("h1")).to_contain_text(f"Compaction {number} of")
        compaction_page.wait_for_load_state()


def test_lines_and_tabs_open_in_place(compaction_page):
    page = compaction_page
    lines = page.locator(".side.before .line")
    page.locator("#show-all").click()
    expect(page.locator("#show-all")).to_have_attribute("aria-current", "true")
    expect(page).to_have_url(re.compile("show=all"))
    lines.first.locator("summary").click()
    expect(lines.first).to_contain_text("raw JSON")


def test_back_undoes_a_filter(page):
    page.goto("/compactions/")
    rows = page.locator("#results tbody tr")
    listed = rows.count()
    page.locator("[name=outcome]").select_option("no-summary")
    expect(rows).not_to_have_count(listed)
    page.go_back()
    expect(rows).to_have_count(listed)
    expect(page.locator("[name=outcome]")).to_have_value("")


def test_a_chart_has_no_share_button_and_leads_to_its_rows(page):
    page.goto("/costs/")
    # A day without spend has a bar of no height.
    bar = page.locator(".plot .bars .point path").filter(visible=True).first
    bar.hover(force=True)
    expect(page.locator(".hoverlayer > *").first).to_be_attached()
    expect(page.locator(".modebar-btn")).to_have_count(0)
    bar.click(force=True)
    expect(page).to_have_url(re.compile(r"/costs/\?.*since="))


def test_an_upload_is_read(page):
    page.goto("/imports/")
    file = {"name": "mine.jsonl", "mimeType": "text/plain", "buffer": log(Client().talk(2).records)}
    page.locator("[name=files]").set_input_files(file)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("main")).to_contain_text("2 new calls")
