"""Choosing a statement on the Compaction page, and the pages about compactions on a phone."""

from playwright.sync_api import expect

RULE = "Never run migrations"


def test_a_statement_and_its_sentence_light_each_other_up(compaction_page):
    page = compaction_page
    statement, lit = page.locator(".statement", has_text=RULE).first, page.locator("mark.chosen").first
    statement.locator("summary").press("Enter")
    expect(lit).to_contain_text(RULE)
    expect(lit).to_be_in_viewport()

    page.keyboard.press("ArrowUp")
    expect(statement).not_to_have_attribute("open", "")
    page.locator("mark", has_text=RULE).first.click(position={"x": 4, "y": 4})
    expect(statement).to_have_attribute("open", "")

    page.locator("#show-all").click()
    expect(page.locator(".statement")).to_have_count(0)
    page.locator(f'.to-statement[title*="{RULE}"]').press("Enter")
    expect(statement).to_have_attribute("open", "")
    expect(lit).to_contain_text(RULE)


def test_the_list_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto("/compactions/")
    assert page.locator(".table:has(.attempts)").evaluate("(table) => table.scrollWidth <= table.clientWidth")
