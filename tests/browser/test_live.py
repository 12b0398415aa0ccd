"""Each test has a project of its own, so that the others do not see its calls."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.builders import Client, image, log, system

LOST = "Staging only until Monday"


@pytest.fixture
def agent(request):
    return Client(project=request.node.name)


@pytest.fixture
def send(page, agent):
    """Sends the agent's calls, and returns the project's conversations once they are analysed."""

    def send(client=agent):
        page.request.post(
            "/api/v1/exchanges", data=log(client.records), headers={"Content-Type": "application/x-ndjson"}
        )
        while (report := page.request.get("/api/v1/report", params=agent.fields).json())["analysing"]:
            page.wait_for_timeout(20)
        return report["conversations"]

    return send


def lose_a_rule(agent):
    agent.turn()
    agent.messages.append(system(LOST))
    agent.turn()
    agent.swap(agent.compact())
    agent.turn()


def test_the_welcome_page_turns_into_the_overview_and_shows_a_finding(page, server, agent, send):
    page.goto(f"/?project={agent.fields['project']}")
    expect(page.locator("#recorder")).to_contain_text(f'Recorder("{server}")')
    send(agent.talk(1))
    expect(page.locator("h1")).to_have_text("Overview")
    expect(page.locator(".plot .bars").first).to_be_visible()
    lose_a_rule(agent)
    send()
    expect(page.locator(".card .finding-list")).to_contain_text(LOST)
    expect(page.locator("#news")).to_be_hidden()


def test_a_conversation_grows_around_what_the_reader_is_doing(page, agent, send):
    page.goto(f"/conversations/{send(agent.talk(14))[0]['id']}/")
    expect(page.locator(".plot .scatterlayer .trace").first).to_be_attached()
    page.evaluate("Plotly.relayout(document.querySelector('.plot'), {'xaxis.range': [2, 5]})")
    page.get_by_text("Show as a table").click()
    page.locator("#m20 .position").focus()
    page.locator("#m20 .prose").select_text()
    state = """() => [
        Math.round(m20.getBoundingClientRect().top), String(getSelection()), document.activeElement.outerHTML,
        document.querySelector('.chart details').open, document.querySelector('.plot').layout.xaxis.range]"""
    before = page.evaluate(state)
    lose_a_rule(agent)
    send()
    expect(page.locator("#news").get_by_text(LOST)).to_be_in_viewport()
    expect(page.locator(".transcript .divider")).to_contain_text("Compaction 1")
    page.wait_for_function("() => document.querySelector('.plot').data[0].x.length > 14")
    assert page.evaluate(state) == before


def test_a_compaction_shows_new_findings_and_holds_back_its_panes(page, agent, send):
    agent.turn("Look", image())
    block = agent.compact()
    page.goto(f"/compactions/{send()[0]['compactions'][0]['id']}/?show=all")
    page.locator(".side.before .line summary").first.click()
    expect(page.locator(".side.before")).to_contain_text("raw JSON")
    agent.swap(block)
    agent.turn("Ship it")
    lose_a_rule(agent)
    send()
    expect(page.get_by_text(LOST).first).to_be_in_viewport()
    expect(page.locator("details.finding").first).to_be_in_viewport()
    expect(page.locator("#comparison")).not_to_contain_text("Ship it")
    page.get_by_role("button", name="Newer results · show").click()
    expect(page.locator("#comparison")).to_contain_text("Ship it")
    expect(page.locator(".side.before").get_by_text("raw JSON")).to_be_visible()


def test_every_panel_of_a_compaction_follows_while_the_reader_only_looks(page, agent, send):
    agent.turn("Leave the cache switched off.")
    block = agent.compact(summary="The cart is slow.")
    page.goto(f"/compactions/{send()[0]['compactions'][0]['id']}/")
    expect(page.locator("#verdict")).to_contain_text("Not judged")
    agent.swap(block)
    agent.turn("Ship it", reply="Shipped")
    send()
    expect(page.locator("#verdict")).to_contain_text("1 missing")
    expect(page.locator(".statement.missing")).to_contain_text("Leave the cache")
    expect(page.locator("#next")).to_contain_text("Shipped")
    expect(page.locator("#payoff")).to_contain_text("1 later call")


def test_a_list_holds_back_new_rows_and_keeps_its_filters(page, agent, send):
    send(agent.talk(1))
    page.goto(f"/conversations/?project={agent.fields['project']}")
    page.locator("[name=title]").fill("Quest")
    page.keyboard.press("Enter")
    page.wait_for_url("**title=Quest*")
    page.keyboard.type("io")
    send(Client(start=agent.now + timedelta(hours=1), **agent.fields).talk(1))
    show, rows = page.get_by_role("button", name="Newer results · show"), page.locator("#results tbody tr")
    expect(show).to_be_visible()
    expect(rows).to_have_count(1)
    expect(page.locator("[name=title]")).to_be_focused()
    expect(page.locator("[name=title]")).to_have_value("Questio")
    show.click()
    expect(rows).to_have_count(2)
    expect(show).to_be_hidden()


def test_the_imports_page_shows_a_problem_as_it_comes(page):
    page.goto("/imports/")
    page.request.post("/api/v1/exchanges", data=b"oops\n", headers={"Content-Type": "application/x-ndjson"})
    expect(page.locator("#senders")).to_contain_text("Line 1: not a JSON record")
