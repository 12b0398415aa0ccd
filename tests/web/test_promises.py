"""What holds on every route."""

import csv
import io
import json
import re
from html.parser import HTMLParser

import pytest
from django.db import connection
from django.test import Client as Browser
from django.test.utils import CaptureQueriesContext
from markdown_it import MarkdownIt

from compactview.store.models import Conversation, Project
from tests.builders import store
from tests.web.hostile import furnish, hostile_project
from tests.web.pages import LISTS, compacted
from tests.web.routes import ROUTES, every_view, things_in, views

CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class LiveMarkup(HTMLParser):
    """Collects what a browser would run, load or style."""

    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        for name, value in [(tag, ""), *attributes]:
            loads = name in ("src", "srcset", "action") and "//x.invalid" in (value or "")
            if name in ("blink", "onerror") or loads or (value or "").startswith("javascript:"):
                self.found.append((tag, name, value))


def live_parts(response):
    kind, body = response["Content-Type"], response.getvalue().decode(errors="replace")
    yield from (header for header in response.items() if "blink" in header[1] and header[0] != "Location")
    if kind.startswith("text/html"):
        yield from LiveMarkup(body).found
    elif kind.startswith("text/markdown"):
        html = MarkdownIt("commonmark").enable("table").render(body)
        yield from LiveMarkup(html).found + re.findall(r'href="[^"]*x\.invalid', html)
    elif kind.startswith("text/csv"):
        yield from (cell for row in csv.reader(io.StringIO(body)) for cell in row if cell.startswith(tuple("=+@")))
    elif kind.startswith("application/json"):
        json.loads(body)
    if not kind.startswith("image/"):
        yield from CONTROLS.findall(body)


@pytest.mark.slow
def test_recorded_text_stays_text(client):
    project, admin = hostile_project()
    client.force_login(admin)
    walk, live, shown = every_view(project), {}, set()
    for route, address in walk:
        response = client.get(address)
        assert response.status_code < 500, address
        assert response["X-Content-Type-Options"] == "nosniff", address
        if response["Content-Type"].startswith("text/html") and "Content-Disposition" not in response:
            assert "default-src 'self'" in response["Content-Security-Policy"], address
            assert "unsafe" not in response["Content-Security-Policy"], address
        if response.status_code == 200 and not response.streaming and b"blink" in response.content:
            shown.add(route)
        live |= dict.fromkeys((route, part) for part in live_parts(response))
    assert list(live) == []
    assert {route for route, _ in walk} == set(ROUTES)
    assert shown >= {"conversation", "compaction", "incident", "incident-markdown", "cost-review", "tokens", "pins"}
    # plotly reads tags in its labels.
    assert [route for route in shown if route.endswith("chart")] == []


@pytest.mark.slow
def test_queries_do_not_grow_with_the_data(client):
    def queries(project):
        for route, address in views(things_in(project)):
            # Each project has its own archive, which a page of hits reads once.
            address += f"&project={project.name}" if route.endswith("search") else ""
            with CaptureQueriesContext(connection) as captured:
                client.get(address).getvalue()
            yield address, len(captured)

    store(compacted(turns=25, project="shop", user="first").records)
    client.force_login(furnish(project := Project.objects.get(), "checkout slow"))
    few = list(queries(project))
    store(compacted(turns=90, project="long", user="second").records, "long.jsonl")
    for number in range(3):
        store(compacted(project=f"more{number}", user=f"user{number}").records, f"{number}.jsonl")
    furnish(project := Project.objects.get(name="long"), "is checkout")
    pairs = zip(few, queries(project), strict=True)
    assert [(address, before, after) for (address, before), (_, after) in pairs if after > before] == []


def test_a_foreign_host_is_refused(client, attempt):
    response = client.get("/", headers={"Host": "example.com"})
    assert response.status_code == 400
    assert "checkout" not in response.text


def test_a_cross_site_write_is_refused(attempt):
    browser, address = Browser(enforce_csrf_checks=True), f"{attempt.conversation.get_absolute_url()}delete/"
    form = {"csrfmiddlewaretoken": str(browser.get(address).context["csrf_token"])}
    assert browser.post(address, form, headers={"Origin": "https://example.com"}).status_code == 403
    assert Conversation.objects.exists()


@pytest.mark.parametrize("query", ["since=soon", "until=9999-12-31", "project=%00", "user=%00"])
def test_a_bad_query_is_a_bad_request(client, query):
    assert {client.get(f"{address}?{query}").status_code for address in LISTS} == {400}


@pytest.mark.parametrize("unknown", [{"model": "house-model"}, {"usage": None}], ids=["price", "usage"])
def test_an_unknown_cost_is_never_zero(client, unknown):
    agent = compacted()
    for record in agent.records:
        record["request"]["model"] = "house-model"
        record["response"] |= unknown
    store(agent.records)
    client.force_login(furnish(project := Project.objects.get(), "checkout slow"))
    zero = re.compile(r'(?:\$|_usd": ?)0(?:\.0+)?(?![.\d])')
    walk = views(things_in(project))
    pages = ((address, client.get(address).getvalue().decode(errors="replace")) for _, address in walk)
    assert [(address, found) for address, page in pages if (found := zero.findall(page))] == []
