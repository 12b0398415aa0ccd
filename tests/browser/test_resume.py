import json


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
