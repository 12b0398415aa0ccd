import pytest

from compactview.store.models import Blob, Call, Conversation
from tests.builders import Client, image, store, system, user
from tests.web.pages import compacted


@pytest.fixture
def address():
    agent = Client()
    agent.messages += [user("Look.", image()), system("<b>Staging</b> only.")]
    agent.answer()
    agent.swap(agent.compact())
    agent.turn()
    store(agent.records)
    return f"{Conversation.objects.get().get_absolute_url()}resume/"


def test_the_page_offers_what_was_lost_and_names_the_flag(client, address):
    page = client.get(address)
    assert [(row["kind"], row["chosen"]) for row in page.context["rows"]] == [
        ("System message", True),
        ("Image", False),
    ]
    assert "&lt;b&gt;Staging" in page.text
    assert "compact-2026-09-04" in page.text
    assert client.get(page.context["rows"][1]["picture"]).content == b"image"


def test_the_download_holds_exactly_what_was_ticked(client, address):
    picture = client.get(address).context["rows"][1]["id"]
    response = client.get(f"{address}request/", {"restore": ["", picture], "message": "One\r\nTwo"})
    assert response.json()["messages"][-1]["content"][1:] == user(image(), "One\nTwo")["content"]
    assert response["Anthropic-Beta"] == "compact-2026-09-04"
    assert response["Content-Disposition"].startswith("attachment")
    assert client.get(f"{address}request/").json()["messages"][-1]["role"] == "system"


def test_ticks_on_other_pages_are_kept(client):
    store(compacted("Look.", *(image(f"aW1h{number:04}") for number in range(60))).records)
    address = f"{Conversation.objects.get().get_absolute_url()}resume/"
    first = client.get(address).context["rows"][0]["id"]
    second_page = client.get(address, {"restore": first, "page": 2}).context
    assert (len(second_page["rows"]), second_page["chosen_elsewhere"]) == (10, first)


def test_it_goes_on_from_a_call_of_its_own_conversation_only(client, address):
    own = Call.objects.earliest("step").id
    store(Client().talk(1).records, "other.jsonl")
    other = Call.objects.get(file="other.jsonl").id
    assert client.get(f"{address}request/", {"after": own}).status_code == 200
    assert client.get(f"{address}request/", {"after": other}).status_code == 409


def test_purged_content_is_refused_with_the_reason(client, address):
    Blob.objects.all().delete()
    assert "has been purged" in client.get(address).text
    assert client.get(f"{address}request/").status_code == 409


def test_the_code_that_sends_the_request_is_indented_as_python(client, address):
    assert "as file:\n    reply = client.beta.messages.create(\n        **json.load(file)" in client.get(address).text
