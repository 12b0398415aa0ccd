"""The Compaction page shows what the client sent instead of a correct swap."""

import pytest

from compactview.store.models import Compaction
from tests.builders import Client, store


@pytest.fixture
def agent():
    return Client().talk(3)


def page(client, agent):
    store(agent.records)
    return client.get(Compaction.objects.get().get_absolute_url(), {"show": "all"})


def fates(response, side):
    return [marked.fate.word for marked in getattr(response.context["comparison"], side)]


def test_history_after_the_block_is_marked_as_sent_twice(client, agent):
    agent.swap(agent.compact(), keep=6)
    response = page(client, agent.talk(2))
    assert fates(response, "after") == ["summary", *["sent twice"] * 6, "new"]
    assert response.text.count('<details class="line twice') == 6
    assert "over 2 calls" in response.text


@pytest.mark.parametrize("late", [False, True])
def test_the_request_without_the_block_is_the_one_shown(client, agent, late):
    agent.swap(agent.compact(agent.messages[:4], summary="The cart is slow."), keep=2)
    del agent.talk(late).messages[0]
    response = page(client, agent.talk(1))
    assert "summary" not in fates(response, "after")
    assert f"as call {len(agent.records)} carried them" in response.text
    assert "The summary is not in this request." in response.text
    assert "The cart is slow." in response.text


def test_turns_taken_meanwhile_are_marked_as_vanished(client, agent):
    block = agent.compact()
    agent.turn("Use the blue one.")
    agent.swap(block)
    response = page(client, agent.talk(1))
    assert fates(response, "before") == [*["summarised"] * 6, "vanished", "vanished"]
    assert fates(response, "after") == ["summary", "new"]
    assert "Use the blue one." in response.text


def test_changed_characters_are_shown_as_text(client, agent):
    agent.swap(agent.compact(summary="Ship on Friday.") | {"content": "Ship on <b>Monday."})
    agent.fail(status=400, code="compaction_content_mismatch", message="The content does not match.")
    response = page(client, agent)
    assert "Ship on <del>Fri</del><ins>&lt;b&gt;Mon</ins>day." in response.text
    assert "The API rejected this request." in response.text


def test_a_correct_swap_shows_no_mistake(client, agent):
    agent.swap(agent.compact(agent.messages[:4]), keep=2)
    response = page(client, agent.talk(1))
    assert fates(response, "after") == ["summary", "kept", "kept", "new"]
    assert "sent back unchanged" in response.text
