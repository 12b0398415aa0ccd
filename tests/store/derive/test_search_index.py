import pytest

from compactview.store.derive import pending, search_index
from compactview.store.models import Conversation, Passage, RecordGroup
from compactview.store.purge.deleting import delete_conversation
from tests.builders import Client, archive, store

pytestmark = pytest.mark.django_db


def holders(phrase):
    return [sorted(found) for found in search_index.holders(Conversation.objects.all(), [phrase]).values()]


def passages():
    return list(Passage.objects.order_by("start").values_list("conversation", "start", "voices", "lines"))


def test_growing_call_by_call_gives_what_a_rebuild_gives():
    client = Client().talk(31)
    store(client.records)
    client.swap(client.compact())
    analyst = pending.Analyst(keep_live=True)
    for record in client.talk(4).records[31:]:
        archive([record])
        assert analyst.work()
    grown = passages()

    Passage.objects.all().delete()
    pending.mark_outdated(RecordGroup.objects.all())
    pending.Analyst().settle()

    assert [start for _, start, _, _ in grown] == [1, 65]
    assert passages() == grown


def test_a_reply_that_turns_out_to_be_a_summary_is_marked_so_in_a_finished_passage():
    client, analyst = Client().talk(31), pending.Analyst(keep_live=True)
    summary = "The work so far, told at length. " * 20
    client.turn("Sum up.", reply=summary)
    archive(client.records)
    analyst.work()
    client.messages = []
    archive([client.turn(f"Go on from this: {summary}")])
    analyst.work()
    assert list(search_index.holders(Conversation.objects.all(), ["at length"]).values()) == [
        {64: "summary", 65: "summary"}
    ]


def test_a_late_first_call_leaves_no_second_copy():
    records = Client().talk(2).records
    store(records[1:])
    store(records[:1])
    assert holders("question") == [[1, 3]]
    assert Passage.objects.count() == 1


def test_a_deleted_conversation_leaves_the_index():
    store(Client().talk(1).records)
    delete_conversation(Conversation.objects.get())
    assert not Passage.objects.exists()
