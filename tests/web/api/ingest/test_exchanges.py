import gzip

import pytest
from django.db import OperationalError
from django.test import Client as Browser

from compactview.reports import json_report
from compactview.store.derive.pending import Analyst
from compactview.store.ingest import importing
from compactview.store.models import ImportedFile, Project, Record
from compactview.web.api.ingest import bodies
from tests.builders import Client, check, log, placeless
from tests.web.pages import compacted

GZIP = {"Content-Encoding": "gzip"}


def post(body, headers=None, query="", content_type="application/x-ndjson"):
    sender = Browser(enforce_csrf_checks=True, raise_request_exception=False)
    return sender.post(f"/api/v1/exchanges{query}", body, content_type=content_type, headers=headers)


@pytest.fixture
def batch():
    return log(Client().talk(2).records)


def test_calls_sent_one_by_one_give_the_report_of_check():
    records = compacted().records
    for record in records:
        assert post(log([record])).json() == {"added": 1, "duplicates": 0, "problems": []}
    Analyst().settle()
    assert placeless(json_report.report()) == placeless(check(records))


@pytest.mark.parametrize("headers", [GZIP, None], ids=["declared", "undeclared"])
def test_a_repeat_adds_nothing_even_if_packed(batch, headers):
    post(batch)
    assert post(gzip.compress(batch), headers).json() == {"added": 0, "duplicates": 2, "problems": []}


def test_the_project_in_the_address_overrides_that_of_the_lines():
    post(log(Client(project="theirs").talk(1).records), query="?project=ours")
    assert Project.objects.get().name == "ours"


def test_a_bad_line_costs_only_itself(batch):
    first, second = batch.splitlines(keepends=True)
    answer = post(first + first[:50] + b"\n" + second).json()
    assert (answer["added"], [problem["line"] for problem in answer["problems"]]) == (2, [2])


@pytest.mark.parametrize(("body", "lines"), [(b'Dear diary\n{"a": 1}\n\xff\x00\n', [1, 2, 3]), (b"\n", [])])
def test_a_batch_without_a_good_line_is_acknowledged(body, lines):
    response = post(body)
    assert response.status_code == 200
    assert [problem["line"] for problem in response.json()["problems"]] == lines


@pytest.mark.parametrize("damage", [lambda data: data[:-20], lambda data: b"plain"], ids=["cut", "not-gzip"])
def test_damaged_gzip_is_not_acknowledged(batch, damage):
    assert post(damage(gzip.compress(batch)), GZIP).status_code == 400


@pytest.mark.parametrize("limit", ["MAX_BODY", "MAX_RECORD"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_past_a_limit_the_batch_is_refused(monkeypatch, limit, pack):
    monkeypatch.setattr(bodies, limit, 100_000)
    agent = Client()
    agent.turn("long " * 30_000)
    response = post(pack(log(agent.records)))
    assert (response.status_code, Record.objects.count()) == (413, 0)
    assert ImportedFile.objects.get().problems == [[None, response.json()["detail"]]]


def test_a_flood_of_short_lines_is_refused(monkeypatch):
    monkeypatch.setattr(bodies, "MAX_LINES", 10)
    assert [post(gzip.compress(b"\n" * lines)).status_code for lines in (10, 11)] == [200, 413]


def test_the_limit_on_a_line_is_not_one_on_the_batch(monkeypatch):
    monkeypatch.setattr(bodies, "MAX_RECORD", 100_000)
    assert post(log(Client().talk(50).records)).json()["added"] == 50


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"content_type": "text/plain"}, 415),
        ({"headers": {"Content-Encoding": "br"}}, 415),
        ({"headers": {"Origin": "https://example.com"}}, 403),
        ({"headers": {"Origin": "http://testserver:81"}}, 403),
        ({"headers": {"Origin": "null"}}, 403),
        ({"headers": {"Host": "example.com"}}, 400),
    ],
)
def test_other_types_and_other_sites_cannot_write(batch, options, status):
    assert post(batch, **options).status_code == status
    assert not Record.objects.exists()


def test_a_failing_database_asks_for_a_retry(batch, monkeypatch):
    def archive(records, by):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(importing, "archive", archive)
    response = post(batch)
    assert (response.status_code, response["Retry-After"]) == (503, "5")
    assert "database failed" in response.json()["detail"]


def test_a_sender_is_one_row_that_keeps_its_latest_problems(client, batch):
    for body in (b"oops\n", batch, batch):
        post(body, {"User-Agent": "<b>agent</b>"})
    sender = ImportedFile.objects.get()
    assert (sender.added, sender.duplicates) == (2, 2)
    page = client.get("/imports/").text
    assert "&lt;b&gt;agent&lt;/b&gt; at 127.0.0.1" in page
    assert "Line 1: " in page
