"""Every page in the table of routes, as an admin sees it. The trial's page needs an API, so test_trials has that."""

import subprocess

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import serious_faults
from tests.browser.conftest import COMMAND, environment, serving, visiting
from tests.web.access.people import PASSWORD
from tests.web.routes import ROUTES, address

SAMPLES = {"conversation": "hslw25mm4rta", "compaction": "u5eeciqd3v3a", "call": "hslw25mm4rta", "code": "no-summary"}
THINGS = SAMPLES | dict.fromkeys(["project", "account", "file", "one"], 1) | {"zero": 0}
OTHER_STATES = ["/search/?q=orders-prod", "/costs/?by=iteration&conversation=hslw25mm4rta", "/conversations/?user=none"]
ERRORS = {"/no-such-page/": 404, "/costs/?since=never": 400}
CHARTS = {
    "/": "Day",
    "/costs/": "Day",
    "/compactions/": "Day",
    "/costs/what-if/": "Trigger",
    "/conversations/hslw25mm4rta/": "Call",
    "/compactions/u5eeciqd3v3a/": "Calls after the swap",
}


@pytest.fixture(scope="module")
def team_server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    with serving(folder) as server:
        command = [COMMAND, "admin", "root", "--password-stdin"]
        subprocess.run(command, input=PASSWORD, text=True, env=environment(folder), check=True)
        yield server


def is_a_page(response):
    return response.ok and response.headers["content-type"].startswith("text/html") and "<html" in response.text()


def test_axe_finds_nothing_serious_on_any_page_and_none_is_wider_than_a_phone(browser, team_server):
    with visiting(browser, team_server) as page:
        page.goto("/login/")
        faults, too_wide = serious_faults(page), []
        page.get_by_label("Username").fill("root")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Overview")

        known = {route: address(route, THINGS) for route, names in ROUTES.items() if set(names.split()) <= set(THINGS)}
        pages = {route: path for route, path in known.items() if is_a_page(page.request.get(path))}
        assert {"overview", "compaction", "message", "cost-review", "incident", "tokens", "account"} <= set(pages)
        for path in [*pages.values(), *OTHER_STATES, *ERRORS]:
            page.set_viewport_size({"width": 1440, "height": 900})
            assert page.goto(path).status == ERRORS.get(path, 200)
            page.evaluate("document.querySelectorAll('.finding, .muting').forEach((fold) => (fold.open = true))")
            faults += serious_faults(page)
            page.set_viewport_size({"width": 390, "height": 844})
            # A chart keeps its width for a moment, until plotly has noticed.
            page.evaluate("document.querySelectorAll('.plot').forEach((plot) => plot.remove())")
            too_wide += [(path, "wider than a phone")] * page.evaluate(
                "document.documentElement.scrollWidth > innerWidth"
            )
    assert not faults + too_wide, "\n".join(map(str, faults + too_wide))


@pytest.mark.parametrize(("path", "across"), CHARTS.items())
def test_every_figure_of_a_chart_is_in_its_table(page, path, across):
    page.goto(path)
    expect(page.locator(".plot .main-svg").first).to_be_attached()
    page.get_by_text("Show as a table").click()
    expect(page.locator(".chart table")).to_be_visible()
    head, *rows = [row.split("\t") for row in page.locator(".chart tr").all_inner_texts()]
    traces = page.evaluate("document.querySelector('.plot').data.map(({name, x, y}) => ({name, x, y}))")
    traces = [trace for trace in traces if trace["name"]]
    assert head == [across, *(trace["name"] for trace in traces)]
    table = {row[0].replace(",", ""): row[1:] for row in rows}
    for column, trace in enumerate(traces):
        written = [table[str(x)][column].replace("−", "-").replace("$", "").replace(",", "") for x in trace["x"]]
        assert list(map(float, written)) == pytest.approx(trace["y"], abs=0.0051)
