import csv
import html
import io
import json
import re
from datetime import timedelta
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.db import connection
from django.test import AsyncRequestFactory
from django.test.utils import CaptureQueriesContext

from compactview.samples import exchanges
from compactview.store.accounts.models import Role
from compactview.store.derive.pending import Analyst
from compactview.store.models import Call, Conversation, Discount, OwnPrice, Project
from compactview.web.downloads import streamed
from compactview.web.views.costs.ledger import VIEWS
from tests.builders import START, Client, store, usage
from tests.transcripts import Session
from tests.web.pages import compacted
from tests.web.views.compactions.test_detail import words as text_of

JUNE = "since=2026-06-01&until=2026-06-30"
EVERY_VIEW = [f"/costs/{page}?by={by}" for page in ("", "csv/", "json/") for by in VIEWS] + ["/costs/review/?"]


def body(client, address):
    response = client.get(address)
    assert response.status_code == 200, address
    return response.getvalue().decode()


def csv_rows(client, query):
    return list(csv.DictReader(io.StringIO(body(client, f"/costs/csv/?{query}"))))


def follow(client, page, words):
    return body(client, html.unescape(re.search(rf'href="([^"]+)"[^>]*>{re.escape(words)}<', page)[1]))


def shown_dollars(row):
    cells = (html.unescape(re.sub("<.*?>", "", cell)) for cell in re.findall(r'<td class="figure.*?>(.*?)</td>', row))
    amounts = [cell.strip("≥ ") for cell in cells if "%" not in cell and not re.fullmatch(r"[\d,]+", cell)]
    return [Decimal(re.sub("[$,]", "", a).replace("−", "-")) if re.match(r"−?\$", a) else 0 for a in amounts]


def test_the_overview_charts_the_latest_weeks_and_costs_charts_all(client):
    store(Client().talk(1).records + Client(start=START - timedelta(days=365)).talk(1).records)
    assert "/costs/chart/?recent=1" in client.get("/").text
    assert client.get("/costs/chart/?recent=1").json()["data"][0]["x"] == ["2026-06-01"]
    assert client.get("/costs/chart/").json()["data"][0]["x"] == ["2025-06-01", "2026-06-01"]
    assert [bar["name"] for bar in client.get("/costs/chart/?split=tokens").json()["data"]] == ["Input", "Output"]


def test_clicks_lead_from_a_month_down_to_a_call(client):
    store(compacted(project="shop", user="oncall").records + Client(project="blog", user="editor").talk(1).records)
    page = body(client, "/costs/?by=project&zone=Asia/Tokyo")
    for words in ("Jun 2026", "shop", "oncall", "Why is checkout slow?"):
        page = follow(client, page, words)
    assert "1 Jun 2026, 18:03:00" in page
    assert re.findall(r"\$0\.\d{6}", page) == [*["$0.004500"] * 3, "$0.009000", "$0.004500", "$0.027000"]
    assert "Usage iterations" in follow(client, page, "Call 4")


def test_every_table_of_the_review_adds_up_as_printed(client):
    store(exchanges(START + timedelta(days=15)))
    review = body(client, f"/costs/review/?{JUNE}")
    tables = [table for table in re.findall("<table.*?</table>", review, re.DOTALL) if "<tfoot>" in table]
    assert len(tables) == 10
    for table in tables:
        *rows, total = map(shown_dollars, re.findall("<tr>.*?</tr>", table, re.DOTALL)[1:])
        assert [sum(row[column] for row in rows) for column in range(-len(total), 0)] == total


def lost_caches():
    """Four calls: a first one, a warm one, one with another system prompt, and one after an hour."""
    agent = Client(project="shop", user="oncall")
    agent.turn("Why is checkout slow?", used=usage(0, 1, cache_write=100_000))
    agent.turn(used=usage(0, 1, cache_read=100_000, cache_write=20_000))
    agent.parameters["system"] = "Be brief."
    agent.turn(used=usage(0, 1, cache_write=120_000))
    agent.now += timedelta(hours=1)
    agent.turn(used=usage(0, 1, cache_read=20_000, cache_write=100_000))
    return agent.records


def test_a_cause_on_the_overview_leads_to_its_calls_and_their_reason(client):
    store(lost_caches())
    overview = body(client, "/")
    assert "cache broken: 32% of spend" in overview
    assert "Hidden from top-level usage" not in overview
    page = follow(client, overview.replace("#breakdown", ""), "Cache broken")
    assert re.findall(r">(Call \d)<", page) == ["Call 3"]
    assert ">Changed system prompt<" in page
    assert "$0.414000" in page


def test_causes_are_filtered_and_exported_with_the_other_figures(client):
    store(lost_caches() + Client(user="editor").talk(2).records)
    expected = {"new_content": 0.45, "preamble": 0.09, "history": 0.012, "cache_broken": 0.414, "cache_expired": 0.345}
    expected["output"] = 0.00006
    reported = client.get("/api/v1/report?user=oncall").json()["totals"]["causes_usd"]
    assert {cause: cost for cause, cost in reported.items() if cost} == expected
    assert json.loads(body(client, "/costs/json/?user=oncall"))["totals"]["by_cause_usd"]["preamble"] == 0.09
    (row,) = csv_rows(client, "user=oncall")
    assert {cause: float(row[f"cause_{cause}_usd"]) for cause in expected} == expected
    assert (row["project"], row["user"], row["started_at"][:10]) == ("shop", "oncall", "2026-06-01")
    assert row["url"].endswith(f"/conversations/{row['conversation']}/")
    assert [row["break_reason"] for row in csv_rows(client, "cause=cache_broken")] == ["system"]
    assert [row["user"] for row in csv_rows(client, "cause=output&by=user")] == ["editor", "oncall"]


def test_figures_say_that_they_are_not_final_while_prices_are_applied(client):
    store(lost_caches())
    addresses = ("/", "/costs/", "/costs/payoffs/", "/costs/review/", "/costs/csv/")
    client.post("/costs/prices/discount/", {"percent": 10})
    assert all("not final" in body(client, address) for address in addresses)
    assert json.loads(body(client, "/costs/json/"))["analysing"]
    Analyst().settle()
    assert not any("not final" in body(client, address) for address in addresses)


def test_the_review_needs_nothing_else(client, attempt):
    response = client.get(f"/costs/review/?{JUNE}&download=1")
    assert response["Content-Disposition"] == 'attachment; filename="cost-review-2026-06.html"'
    assert re.findall(r'<script|src=|href="(?!data:)|url\(', response.text) == []
    assert "<title>Mon 1 Jun 2026, summaries: $0.01</title></rect>" in response.text


def test_exports_hold_what_the_page_shows(client):
    unpriced = Client(user="lab")
    unpriced.turn(model="house-model")
    store(compacted(user="oncall").records + unpriced.records + Client(start=None).talk(1).records)
    rows = csv_rows(client, f"{JUNE}&by=user")
    assert [(row["user"], row["cost_usd"], row["status"], row["apart_low_usd"]) for row in rows] == [
        ("oncall", "0.03", "measured", ""),
        ("lab", "", "unpriced", ""),
        ("", "", "apart: undated", "0.004500000"),
        ("", "", "apart: unpriced", ""),
    ]
    exported = json.loads(body(client, f"/costs/json/?{JUNE}&by=user"))
    assert [(row["user"], row["cost_usd"]) for row in exported["rows"]] == [("oncall", 0.03), ("lab", None)]
    assert [exported["totals"][name] for name in ("cost_usd", "exact_cost_usd", "status")] == [
        0.03,
        0.027,
        "lower-bound",
    ]
    assert sum(Decimal(row["cost_usd"] or 0) for row in csv_rows(client, f"{JUNE}&by=iteration")) == Decimal("0.027")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\uff1d1", 'a;"=1', "<blink>"])
def test_recorded_text_becomes_neither_formula_nor_markup(client, text):
    agent = Client(project=text, user=text, tags={text: text})
    agent.turn(text, model=text)
    store(agent.records)
    for by in VIEWS:
        cells = [part for row in csv_rows(client, f"by={by}") for cell in row.values() for part in cell.split(";")]
        assert [cell for cell in cells if re.match('[\\s"]*[-+=@\uff1d]', cell)] == []
        assert "<blink" not in body(client, f"/costs/?by={by}")
    assert "<blink" not in body(client, "/costs/review/")


def test_a_costs_only_member_sees_ids_and_no_other_project(client):
    store(compacted(project="shop", tags={"team": "web"}).records + Client(project="hidden-one").talk(1).records)
    member = User.objects.create_user("finance")
    member.memberships.create(project=Project.objects.get(name="shop"), role=Role.COSTS)
    client.force_login(member)
    own, foreign = Conversation.objects.order_by("-project__name")
    for address in EVERY_VIEW:
        for query in ("", f"&conversation={own.id}"):
            assert not re.search("checkout|hidden-one|/calls/|/conversations/.", body(client, address + query)), address
    assert own.id in body(client, "/costs/review/")
    assert "team=web" in body(client, "/costs/?by=tag")
    assert csv_rows(client, f"conversation={foreign.id}") == []


def test_an_empty_selection_has_every_view(client):
    for address in EVERY_VIEW:
        assert "$0" not in body(client, f"{address}&{JUNE}").partition("Method")[0]
    assert json.loads(body(client, "/costs/json/"))["rows"] == []


def test_queries_do_not_grow_with_the_rows(client):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            for address in EVERY_VIEW:
                body(client, address)
        return len(captured)

    store(compacted().records)
    few = queries()
    store([record for n in range(8) for record in compacted(user=f"user-{n}", project=f"project-{n}").records])
    assert queries() == few


@pytest.mark.parametrize("query", ["zone=Mars/Base", "zone=../UTC", "by=title", "split=all", "tag=%00"])
def test_a_bad_filter_is_refused(client, query):
    assert {client.get(f"/costs/{page}?{query}").status_code for page in ("", "csv/", "review/", "chart/")} == {400}


def test_labels_name_the_prices_in_use(client, attempt):
    OwnPrice.objects.create(model="house-model", alias=Call.objects.first().model)
    Discount.objects.create(percent="12.5")
    for address in ("/", "/costs/", "/costs/review/", "/costs/json/", attempt.conversation.get_absolute_url()):
        assert "your own and list prices less 12.5%" in body(client, address)


def test_under_asgi_a_piece_is_sent_before_the_next_is_made():
    pieces = iter(["first", "second"])
    response = streamed(AsyncRequestFactory().get("/"), pieces, "text/csv", "costs.csv")

    async def first_piece():
        return await anext(aiter(response))

    assert async_to_sync(first_piece)() == b"first"
    assert list(pieces) == ["second"]


@pytest.mark.parametrize("address", ["/", "/costs/", "/costs/review/"])
def test_a_cause_that_was_not_wholly_recorded_says_so(client, address):
    session = Session()
    session.talk(2)
    session.compact()
    session.turn("Go on", stop_reason=None)
    store(session.lines)

    table = text_of(re.search(r'(?s)class="table causes".*?</table>', body(client, address))[0])

    assert re.search(r"Summaries [^$]* leaves out an estimated \$[\d.]+ not recorded", table)
    assert re.search(r"Output [^%]*% ≥\s", table)
    assert re.search(r"≥ \d+ ≥ \$", text_of(body(client, "/costs/?by=iteration&cause=output")))
