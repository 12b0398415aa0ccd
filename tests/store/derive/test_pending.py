from datetime import timedelta

import pytest
from django.utils import timezone

from compactview.analysis import stages
from compactview.store import models
from compactview.store.archive import record_groups
from compactview.store.database.upgrading import upgrade
from compactview.store.derive import pending
from compactview.store.derive.pending import Analyst
from compactview.store.purge.deleting import delete_conversation
from tests.analysis.scripts import play
from tests.builders import Client, archive, store
from tests.store.tables import derived_rows

pytestmark = pytest.mark.django_db


def during_analysis(monkeypatch, action):
    """Does something once, between an analysis reading its records and writing its rows."""
    add, waiting = stages.continue_from, [action]

    def interrupted(*arguments):
        if waiting:
            waiting.pop()()
        return add(*arguments)

    monkeypatch.setattr(stages, "continue_from", interrupted)


def test_a_rebuild_restores_damaged_rows():
    store(play([["image", "swap", "threshold"], ["no summary"]]))
    rows = derived_rows()
    models.Finding.objects.all().delete()
    models.Link.objects.all().delete()
    models.Call.objects.update(cost=1)
    pending.mark_outdated(models.RecordGroup.objects.all())
    Analyst().settle()
    assert derived_rows() == rows
    assert models.Link.objects.exists()


def test_an_upgrade_refreshes_what_an_older_analysis_made(monkeypatch):
    store(Client().talk(2).records)
    models.Conversation.objects.update(title="Outdated")
    upgrade()
    assert not pending.stale().exists()
    for module in (pending, record_groups):
        monkeypatch.setattr(module, "VERSION", module.VERSION + 1)
    upgrade()
    Analyst().settle()
    assert models.Conversation.objects.get().title.startswith("Question")
    upgrade()
    assert not pending.stale().exists()


def test_a_claimed_record_group_is_left_alone_until_its_lease_ends():
    archive(Client().talk(1).records)
    models.RecordGroup.objects.update(claimed_until=timezone.now() + pending.LEASE)
    assert not Analyst().work()
    models.RecordGroup.objects.update(claimed_until=timezone.now() - timedelta(seconds=1))
    assert Analyst().work()
    assert models.Conversation.objects.count() == 1


def test_a_second_worker_finds_nothing_while_the_first_is_at_it(monkeypatch):
    archive(Client().talk(1).records)
    found = []
    during_analysis(monkeypatch, lambda: found.append(Analyst().work()))
    assert Analyst().work()
    assert found == [False]


def test_a_call_that_arrives_during_analysis_is_not_missed(monkeypatch):
    client = Client().talk(1)
    archive(client.records)
    during_analysis(monkeypatch, lambda: archive([client.turn()]))
    Analyst().settle()
    assert models.Conversation.objects.get().calls == 2


def test_an_analysis_does_not_bring_back_what_was_deleted_meanwhile(monkeypatch):
    client = Client().talk(1)
    store(client.records)
    archive([client.turn()])
    during_analysis(monkeypatch, lambda: delete_conversation(models.Conversation.objects.get()))
    Analyst().settle()
    assert not models.Conversation.objects.exists()


def test_two_workers_can_take_turns_on_one_conversation():
    client, analysts = Client(), [Analyst(keep_live=True), Analyst(keep_live=True)]
    for turn in (0, 0, 1, 0, 1, 1):
        archive([client.turn()])
        analysts[turn].work()
    assert list(models.Call.objects.order_by("number").values_list("number", flat=True)) == [1, 2, 3, 4, 5, 6]


def test_a_failing_record_group_holds_up_no_other_and_is_tried_again_when_it_grows(monkeypatch):
    add = stages.continue_from

    def choosy(conversation, number, calls):
        if calls[0].call.label:
            raise ValueError("tripped")
        return add(conversation, number, calls)

    client = Client(conversation="odd").talk(1)
    with monkeypatch.context() as patch:
        patch.setattr(stages, "continue_from", choosy)
        assert len(store(client.records + Client().talk(1).records)["conversations"]) == 1
        assert not Analyst().work()
    assert "tripped" in models.RecordGroup.objects.exclude(failure="").get().failure
    assert store([client.turn()])["totals"]["calls"] == 3
    assert not models.RecordGroup.objects.exclude(failure="").exists()


def test_a_call_that_arrives_during_a_failing_analysis_is_not_missed(monkeypatch):
    client = Client().talk(1)
    archive(client.records)

    def grow_and_fail():
        archive([client.turn()])
        raise ValueError("tripped")

    during_analysis(monkeypatch, grow_and_fail)
    Analyst().settle()
    assert models.Conversation.objects.get().calls == 2
