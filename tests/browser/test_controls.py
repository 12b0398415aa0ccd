"""The project menu, date fields, the reader's time zone, notes, and tables on a phone."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import serving, visiting
from tests.builders import Client, log


@pytest.fixture(scope="module")
def two_projects(browser, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("projects")) as server, visiting(browser, server) as page:
        assert page.request.post("/api/v1/exchanges", **sent(Client(project="shop").talk(1))).ok
        yield page


def sent(agent):
    return {"data": log(agent.records), "headers": {"Content-Type": "application/x-ndjson"}}


def test_the_project_menu_keeps_the_filters_and_waits_for_enter(two_projects):
    page = two_projects
    page.goto("/conversations/?since=2020-01-01&page=2")
    page.get_by_label("Sort").select_option("cost")
    expect(page).to_have_url(re.compile("sort=cost"))
    menu = page.locator(".project-choice select")

    menu.press("ArrowDown")
    expect(page.locator(".project-choice button")).to_be_visible()
    menu.press("ArrowDown")
    menu.press("Enter")
    expect(page).to_have_url(re.compile(r"\?since=2020-01-01&sort=cost&project=shop$"))

    page.wait_for_load_state()
    menu.select_option("")
    expect(page).to_have_url(re.compile(r"\?since=2020-01-01&sort=cost$"))


def test_typing_a_year_sends_only_the_whole_date(page):
    page.goto("/costs/?until=2020-01-01")
    page.get_by_label("From").press_sequentially("06012026", delay=100)

    expect(page).to_have_url(re.compile("since=2026-06-01"))
    expect(page.get_by_text("From is after To")).to_be_visible()
    expect(page.locator("#failure")).to_be_hidden()


def test_the_first_page_is_in_the_browsers_zone(browser, server):
    with browser.new_context(base_url=server, timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        page.goto("/conversations/", wait_until="commit")

        expect(page.locator("body > footer")).to_contain_text("Asia/Tokyo")
        expect(page.locator("time").first).to_contain_text("JST")


def test_a_note_stays_in_its_box_while_nothing_is_ticked(page):
    page.goto("/findings/no-summary/")
    page.get_by_label("Note").fill("Raise the limit")
    page.get_by_role("button", name="Fixed").click()

    expect(page.get_by_text("Tick at least one finding")).to_be_visible()
    expect(page.get_by_label("Note")).to_have_value("Raise the limit")


@pytest.mark.parametrize(
    ("path", "label"),
    [
        ("/conversations/", "Cost"),
        ("/compactions/", "Outcome"),
        ("/findings/", "Cost"),
        ("/imports/", "New"),
        ("/costs/?by=iteration", "Cost"),
    ],
)
def test_a_phone_shows_every_cell_with_its_label(page, path, label):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(path)

    expect(page.locator(f'td[data-label="{label}"]').first).to_be_visible()
    assert page.locator(".table").evaluate_all("(all) => all.every((each) => each.scrollWidth <= each.clientWidth)")


@pytest.mark.parametrize(
    ("width", "path"),
    [(390, "/costs/review/"), (1280, "/costs/?by=iteration"), (1280, "/costs/?by=iteration&cause=cache_broken")],
)
def test_no_table_of_costs_scrolls_sideways(page, width, path):
    page.set_viewport_size({"width": width, "height": 844})
    page.goto(path)

    assert page.locator(".table").evaluate_all("(all) => all.every((each) => each.scrollWidth <= each.clientWidth)")


def test_a_tile_opens_its_rows_when_its_label_is_clicked(page):
    page.goto("/")
    label = page.get_by_text("Failed compactions").bounding_box()
    page.mouse.click(label["x"] + 5, label["y"] + 5)

    expect(page).to_have_url(re.compile(r"/compactions/\?outcome=failed$"))


def test_a_long_project_name_wraps_on_a_phone(page):
    agent = Client(project="a_project_whose_name_is_far_too_long_for_one_line_of_a_small_screen").talk(1)
    assert page.request.post("/api/v1/exchanges", **sent(agent)).ok
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto("/imports/")

    assert page.get_by_label("List of senders").evaluate("(list) => list.scrollWidth <= list.clientWidth")


@pytest.mark.parametrize(
    "path",
    [
        "/conversations/",
        "/compactions/",
        "/calls/hslw25mm4rta/",
        "/costs/?by=day&split=kind",
        "/costs/?by=iteration",
        "/costs/payoffs/",
        "/costs/prices/",
        "/imports/",
    ],
)
def test_no_list_scrolls_sideways_between_a_phone_and_a_wide_screen(page, path):
    page.goto(path)

    # The widths just above those at which the layout changes are the tightest.
    for width in (601, 861, 1001, 1081, 1181, 1261):
        page.set_viewport_size({"width": width, "height": 844})
        excess = page.locator(".table, .top nav").evaluate_all("(all) => all.map((e) => e.scrollWidth - e.clientWidth)")
        assert not any(excess), width
