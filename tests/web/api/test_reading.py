import re
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from compactview.store.models import Blob
from tests.builders import Client, archive, image, store, user
from tests.web.pages import compacted

ODD = "Ticket  OPS-4711\x00 \x1b[31m\ud83d<b>"
LISTS = ("conversations", "compactions", "findings", "search?q=cart")


@pytest.fixture
def get(client):
    def get(path, status=200):
        response = client.get(f"/api/v1/{path}")
        assert response.status_code == status
        return response.json()

    return get


@pytest.fixture
def reported():
    return store(compacted(ODD, image(), conversation="ticket-1").records)["conversations"][0]


def test_a_conversation_is_found_by_its_exact_label_and_by_any_call(get, reported):
    store(Client(conversation="ticket-12").talk(1).records, "other.jsonl")
    (found,) = get("conversations?label=ticket-1")["items"]
    assert (found["id"], found["calls"], found["compactions"], found["analysing"]) == (reported["id"], 5, 1, False)
    assert get(f"conversations/{get('compactions')['items'][0]['call']}") == found


def test_a_conversation_says_when_newer_calls_wait(get):
    agent = Client().talk(2)
    store(agent.records[:1])
    archive(agent.records)
    assert get("conversations")["items"][0]["analysing"]


def test_compactions_and_findings_agree_with_the_report(get, reported):
    for kind in ("compactions", "findings"):
        (listed,), (expected,) = get(kind)["items"], reported[kind]
        assert expected.items() <= listed.items() <= get(f"{kind}/{expected['id']}").items()
    whole = get(f"compactions/{reported['compactions'][0]['id']}")
    assert (whole["summary"], whole["replaced"], whole["kept"]) == ("The cart is slow.", [[1, 6]], [])
    assert get(f"findings/{reported['findings'][0]['id']}")["evidence"] == [{"position": 1, "label": "image/png"}]


@pytest.mark.parametrize(
    ("path", "count"),
    [
        ("compactions?kind=on-demand&outcome=ok", 1),
        ("compactions?outcome=rejected", 0),
        ("findings?code=lost-image&severity=warning&status=open", 1),
        ("findings?status=fixed", 0),
        ("conversations?project=other", 0),
        ("conversations?label=%00", 0),
        ("search?q=slow+cart", 0),
        ("search?q=slow+cart&any_order=true", 1),
        ("search?q=cart&voice=human", 0),
        ("search?q=a%00b", 0),
    ],
)
def test_a_filter_narrows_a_list(get, reported, path, count):
    assert get(path)["count"] == count


def test_a_hit_leads_to_the_exact_original_and_its_neighbours(get, client, reported):
    (hit,) = get(f"search?q=ticket+ops-47&conversation={reported['id']}")["items"]
    assert (hit["in_context"], hit["removed_by"]) == (False, reported["compactions"][0]["id"])
    original = get(f"conversations/{hit['conversation']}/messages/{hit['position']}?neighbours=3")
    assert original["body"] == user(ODD, image())
    assert original["text"].startswith(ODD)
    assert (original["before"], [other["position"] for other in original["after"]]) == ([], [2, 3, 4])
    assert client.get(original["attachments"][0]["url"]).content == b"image"


def test_a_conversation_without_usage_can_be_searched(get):
    found = store([{"request": {"messages": [user("Only a request.")]}}])["conversations"][0]
    assert get(f"search?q=request&conversation={found['id']}")["count"] == 1


def test_lists_are_paged(get, reported):
    messages = f"conversations/{reported['id']}/messages?page_size=4"
    pages = [get(f"{messages}&page={number}") for number in (1, 2, 3)]
    assert [(page["count"], page["next_page"]) for page in pages] == [(9, 2), (9, 3), (9, None)]
    assert [message["position"] for page in pages for message in page["items"]] == list(range(1, 10))
    assert get(f"{messages}&page=4", 404) == {"detail": "There is no page 4. The last is 3."}


@pytest.mark.parametrize("path", LISTS)
def test_a_list_takes_as_many_queries_for_many_rows_as_for_one(get, reported, path):
    with CaptureQueriesContext(connection) as one:
        get(path)
    expected = len(one)
    store([record for _ in range(4) for record in compacted().records], "more.jsonl")
    with CaptureQueriesContext(connection) as many:
        assert get(path)["count"] == 5
    assert len(many) == expected


@pytest.mark.parametrize(
    "path",
    [
        "search",
        "search?q=+",
        "conversations?page_size=201",
        "compactions?kind=x",
        "findings?code=%00",
        "findings?since=x",
    ],
)
def test_a_bad_parameter_is_named(get, path):
    assert re.match(r"(q|page_size|kind|code|since): ", get(path, 400)["detail"])


def test_what_is_not_there_is_404_and_what_was_purged_410(get, reported):
    messages = f"conversations/{reported['id']}/messages"
    for path in (
        "conversations/aaaaaaaaaaaa",
        "compactions/misspelt",
        "findings/aaaaaaaaaaaa",
        f"{messages}/{10**30}",
    ):
        assert get(path, 404)["detail"]
    Blob.objects.all().delete()
    assert "purged" in get(f"{messages}/1", 410)["detail"]


def test_the_docs_have_every_operation_of_the_schema(get):
    docs = (Path(__file__).parents[3] / "docs/api.md").read_text()
    paths = get("openapi.json")["paths"]
    assert "/api/v1/search" in paths
    assert [path for path in paths if f"{path}`" not in docs] == []


def test_the_schema_keeps_the_names_that_generated_clients_use(get):
    schema = get("openapi.json")
    assert {"Conversation", "Compaction", "Finding", "Exhibit"} <= schema["components"]["schemas"].keys()
    assert schema["paths"]["/api/v1/exchanges"]["post"]["operationId"] == "compactview_web_api_exchanges_add_exchanges"
    assert schema["paths"]["/api/v1/report"]["get"]["operationId"] == "compactview_web_api_report_report"
