import pytest

from compactview.store.derive.reviewing import review_of, shared_review_of
from compactview.store.models import Conversation, Entry
from compactview.store.purge import erasing, purging
from tests.builders import Client, archive, store
from tests.web.pages import compacted

pytestmark = pytest.mark.django_db
SECRET = "hunter2-4711-hunter2"


@pytest.fixture
def agent():
    agent = Client()
    agent.turn(f"The password is {SECRET}")
    store(agent.talk(1).records)
    return agent


def texts():
    conversation = shared_review_of(Conversation.objects.get()).conversation
    return " ".join(entry.message.text for entry in conversation.timeline.at(conversation.steps[-1].ending))


def test_an_unchanged_conversation_is_not_loaded_again(agent, django_assert_num_queries):
    conversation = Conversation.objects.get()
    first = shared_review_of(conversation)

    with django_assert_num_queries(1):
        assert shared_review_of(conversation) is first


def test_a_new_call_is_seen_before_it_is_derived(agent):
    texts()
    agent.turn("One more thing")
    archive(agent.records)

    assert "One more thing" in texts()


@pytest.mark.parametrize(
    "remove",
    [
        lambda entry: purging.purge_message(entry),
        lambda entry: erasing.erase(entry.conversation.project, SECRET, "lead"),
    ],
    ids=["purged", "erased"],
)
def test_removed_text_does_not_come_back(agent, remove):
    assert SECRET in texts()
    remove(Entry.objects.order_by("position").first())

    assert SECRET not in texts()


def test_neither_the_causes_of_cost_nor_the_losses_are_worked_out():
    agent = compacted()
    agent.compact(stop_reason="max_tokens")
    store(agent.records)
    whole, short = review_of(Conversation.objects.get()), shared_review_of(Conversation.objects.get())

    assert {finding.code for finding in whole.findings()} == {"lost-image", "no-summary"}
    assert {finding.code for finding in short.findings()} == {"no-summary"}
    assert any(whole.conversation.totals.causes)
    assert not any(short.conversation.totals.causes)
