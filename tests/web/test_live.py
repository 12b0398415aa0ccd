import pytest

from compactview.store.models import Compaction, Conversation
from tests.builders import Client, store
from tests.web.pages import compacted


def poller(client, address):
    seen = {"Compactview-Seen": client.get(address).context["live"]["marker"]}
    return lambda: client.get(address, headers=seen).status_code


@pytest.mark.parametrize("page", ["/", "/conversations/", "/findings/", "/costs/", Conversation, Compaction])
def test_a_page_is_sent_again_only_after_a_change(client, page, django_assert_num_queries):
    agent = compacted()
    store(agent.records)
    poll = poller(client, page if isinstance(page, str) else page.objects.get().get_absolute_url())
    # One for the marker, one to see whether a login is needed, and one to see whether an id has been merged away.
    with django_assert_num_queries(2 if isinstance(page, str) else 3):
        assert poll() == 204
    store([agent.turn()])
    assert poll() == 200


def test_calls_elsewhere_leave_a_page_alone(client, attempt):
    polls = [poller(client, address) for address in (attempt.get_absolute_url(), "/?project=default")]
    store(Client(project="other").talk(1).records)
    assert [poll() for poll in polls] == [204, 204]


def test_an_update_leaves_a_message_to_the_tab_it_is_meant_for(client):
    client.post("/imports/upload/")
    assert "Choose at least one" not in client.get("/", headers={"Compactview-Seen": "old"}).text
    assert "Choose at least one" in client.get("/imports/").text


def test_the_welcome_page_names_this_server(client):
    assert 'Recorder("http://localhost:8123")' in client.get("/", headers={"Host": "localhost:8123"}).text
