import json
import subprocess

from playwright.sync_api import expect

from compactview.store.derive.reviewing import QUICK_CALLS
from tests.browser.conftest import COMMAND, environment, serving, visiting
from tests.builders import Client, log


def test_a_ticked_image_and_the_lost_system_message_are_in_the_download(page):
    page.goto("/conversations/?title=Fix+checkout+latency")
    page.locator("td.title a").first.click()
    page.get_by_role("link", name="Resume…").click()
    page.get_by_role("checkbox", name="Image").first.check()
    page.get_by_label("Your next message").fill("Roll it back.")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the request").click()
    first, *_, turn, restated = json.loads(download.value.path().read_text())["messages"]
    assert first["content"][0]["type"] == "compaction"
    assert [block["type"] for block in turn["content"]] == ["text", "image", "text"]
    assert turn["content"][-1]["text"] == "Roll it back."
    assert "Staging only until Monday" in str(restated["content"])


def test_the_form_for_a_long_conversation_arrives_after_its_page(browser, tmp_path):
    (path := tmp_path / "long.jsonl").write_bytes(log(Client().talk(QUICK_CALLS + 1).records))
    subprocess.run([COMMAND, "import", path, "--project", "long"], env=environment(tmp_path), check=True)
    with serving(tmp_path) as server, visiting(browser, server) as page:
        page.goto("/conversations/?project=long")
        page.locator("td.title a").first.click()
        with page.expect_request("**/resume/?wait=1"):
            page.get_by_role("link", name="Resume…").click()

        expect(page.locator(".page-head")).to_contain_text(f"follows call {QUICK_CALLS + 1} of")
        expect(page.get_by_role("button", name="Download the request")).to_be_visible()
        expect(page.get_by_text("Replaying")).to_have_count(0)
