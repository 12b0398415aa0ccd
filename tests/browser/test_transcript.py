"""Reading a long conversation: its folded runs, its outline, its chart and its pages."""

import gzip
import re
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import visiting
from tests.builders import Client, log


def send(page, agent):
    page.request.post("/api/v1/exchanges", data=log(agent.records), headers={"Content-Type": "application/x-ndjson"})
    while (report := page.request.get("/api/v1/report", params=agent.fields).json())["analysing"]:
        page.wait_for_timeout(20)
    return f"/conversations/{report['conversations'][0]['id']}/"


def work(agent, turns):
    """Each turn is four messages in three rows: a prompt, a tool call with its result, and an answer."""
    for _ in range(turns):
        id_ = f"toolu_{len(agent.messages)}"
        agent.turn(reply=[{"type": "tool_use", "id": id_, "name": "search", "input": {}}])
        agent.turn({"type": "tool_result", "tool_use_id": id_, "content": f"Found by {id_}"})
    return agent


@pytest.fixture
def agent(request):
    return Client(project=request.node.name)


def test_a_link_finds_its_message_in_a_run_on_another_page(page, agent):
    page.goto(f"{send(page, work(agent, 30))}?page=2#m111")
    expect(page.locator("#m111")).to_be_in_viewport()
    expect(page.locator("#m111")).to_contain_text("Found by toolu_108")


def test_the_chart_the_outline_and_the_keys_lead_to_their_places(page, agent):
    page.goto(send(page, work(agent, 30)))
    box = page.locator(".plot .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 20)
    expect(page.locator(".hoverlayer")).to_contain_text("Context")
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".message:target")).to_be_in_viewport()
    expect(page.locator(".pager [name=page]").first).to_have_value("3")
    page.locator("#outline a").nth(13).click()
    expect(page.locator("#m53:target")).to_be_in_viewport()
    page.wait_for_load_state()
    page.keyboard.press("n")
    expect(page.locator("#m57:target")).to_be_in_viewport()
    page.wait_for_load_state()
    page.keyboard.press("p")
    expect(page.locator("#m53:target")).to_be_in_viewport()
    page.locator(".pager [name=page]").first.fill("3")
    page.keyboard.press("Enter")
    expect(page.locator("#m117")).to_be_attached()


def test_an_open_run_grows_and_a_new_page_is_announced(page, agent):
    work(agent, 12).turn(reply=[{"type": "tool_use", "id": "first", "name": "search", "input": {}}])
    call = {"type": "tool_use", "id": "second", "name": "search", "input": {}}
    agent.turn({"type": "tool_result", "tool_use_id": "first", "content": "One"}, reply=[call])
    page.goto(send(page, agent))
    run = page.locator(".run").last
    run.locator("summary").click()
    expect(run).to_contain_text("One")
    agent.turn({"type": "tool_result", "tool_use_id": "second", "content": "Two"})
    send(page, agent)
    expect(run).to_contain_text("Two")
    expect(page.locator("#news")).to_be_hidden()
    send(page, work(agent, 2))
    page.get_by_role("link", name="The transcript goes on").click()
    expect(page.locator("#m58")).to_be_attached()


def test_a_server_that_stops_shows_a_sign_until_it_is_back(browser, server):
    with visiting(browser, server) as page:
        page.goto("/conversations/")
        page.route("**/conversations/", lambda route: route.abort())
        expect(page.locator("#stale")).to_contain_text("The server does not answer")
        page.unroute("**/conversations/")
        expect(page.locator("#stale")).to_be_hidden()


def test_plotly_is_sent_compressed_and_cached_for_good(page, server):
    address = re.search(r'data-plotly="([^"]+)"', page.request.get("/").text())[1]
    fetch = build_opener(ProxyHandler({})).open
    with (
        fetch(server + address) as plain,
        fetch(Request(server + address, headers={"Accept-Encoding": "gzip"})) as packed,
    ):
        assert "immutable" in packed.headers["Cache-Control"]
        assert gzip.decompress(packed.read()) == plain.read()


def test_a_wide_table_in_an_answer_does_not_widen_a_phones_page(page, agent):
    cells = "|".join(f"warehouse_{number}" for number in range(8))
    agent.turn("Compare the stock.", reply=[{"type": "text", "text": f"|{cells}|\n{'|-' * 8}|\n|{cells}|"}])
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(send(page, agent))

    expect(page.locator(".prose table")).to_have_attribute("tabindex", "0")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_phone_shows_the_cost_of_every_compaction_and_context_edit(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto("/compactions/?kind=context-edit")
    page.locator(".attempts tbody a").first.click()
    page.locator("h1 a").click()

    assert page.get_by_label("List of compactions").evaluate("(list) => list.scrollWidth <= list.clientWidth")
