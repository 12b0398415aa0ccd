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
