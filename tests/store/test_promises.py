"""However records arrive, the store ends up the same."""

import io
import json
from contextlib import contextmanager

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from compactview import samples
from compactview.reports import json_report
from compactview.sources.exports.export import MARKER, lines
from compactview.store import models
from compactview.store.archive import exporting
from compactview.store.derive import pending
from compactview.store.derive.pending import Analyst
from compactview.store.ingest import importing
from compactview.store.purge.deleting import delete_project
from tests.analysis.clients import MISTAKES, mistaken
from tests.analysis.scripts import jumbled, play, scripts
from tests.builders import START, Client, archive, check, image, placeless, store
from tests.store.tables import derived_rows

pytestmark = pytest.mark.django_db


@contextmanager
def undone():
    """Hypothesis runs all of a test's examples inside one database fixture."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@pytest.fixture(scope="module")
def month():
    return list(samples.exchanges(START))


def follow_live(records):
    analyst = Analyst(keep_live=True)
    for record in records:
        archive([record])
        while analyst.work():
            pass


def analysed_afresh():
    models.Conversation.objects.all().delete()
    pending.mark_outdated(models.RecordGroup.objects.all())
    Analyst().settle()
    return derived_rows()


@settings(max_examples=settings().max_examples // 4)
@given(scripts, st.randoms(use_true_random=True))
def test_any_order_split_and_repetition_give_the_report_of_check(script, random):
    records = play(script)
    waiting = jumbled(records, random)
    with undone():
        while waiting:
            size = random.randint(1, 8)
            random.choice([archive, store])(waiting[:size])
            del waiting[:size]
        assert placeless(store([records[0]])) == placeless(check(records))


@settings(max_examples=settings().max_examples // 5)
@given(scripts)
def test_following_any_calls_live_gives_the_rows_of_one_full_analysis(script):
    with undone():
        follow_live(play(script))
        assert not models.RecordGroup.objects.exclude(failure="").exists()
        assert derived_rows() == analysed_afresh()


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "code"), list(enumerate(MISTAKES)))
def test_following_a_mistake_live_gives_the_rows_of_one_full_analysis(seed, code):
    follow_live(mistaken(seed, code).respelled())
    assert models.Finding.objects.filter(code=code).count() == 1
    assert derived_rows() == analysed_afresh()


@pytest.mark.slow
def test_following_the_samples_live_gives_the_rows_of_one_full_analysis(month):
    follow_live(month[-150:])
    assert models.Compaction.objects.exists()
    assert derived_rows() == analysed_afresh()


def test_the_store_agrees_with_check_on_the_samples(month, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_RECORDS", 97)
    assert store(month) == check(month)


def test_the_store_agrees_with_check_on_undated_calls():
    records = [record for _ in range(5) for record in Client(start=None).talk(2).records]
    assert store(records) == check(records)


def test_an_export_restores_the_records_and_the_report():
    records = play([["image", "tool", "swap", "retry"], ["threshold", "recorded twice", "unanswered"]])
    other = Client(start=None).talk(2).records
    store(records)
    report = store(other, "other.jsonl", project="other", user="analyst")
    exported = list(lines(exporting.all_records()))
    assert [value for value in map(json.loads, exported) if MARKER not in value] == records + other
    for project in models.Project.objects.all():
        delete_project(project)
    importing.Importer().read(io.BytesIO(b"".join(exported)), models.ImportedFile(name="export.jsonl"))
    Analyst().settle()
    assert json_report.report() == report
    assert models.Conversation.objects.get(project__name="other").user == "analyst"


def test_one_conversation_can_be_exported_alone():
    store(Client(conversation="a").talk(3).records + Client().talk(2).records)
    records = exporting.conversation_records(models.Conversation.objects.get(label="a"))
    assert [record.origin.line for record in records] == [1, 2, 3]


def test_an_interrupted_import_can_be_run_again(monkeypatch):
    monkeypatch.setattr(importing, "BATCH_RECORDS", 2)
    records = Client().talk(7).records

    def interrupt(*_):
        if models.Record.objects.count() == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        archive(records, progress=interrupt)
    note = archive(records)
    assert (note.added, note.duplicates) == (3, 4)
    assert store(records) == check(records)


def test_old_ids_lead_to_the_merged_conversation():
    client = Client().talk(2)
    client.swap(client.compact())
    client.talk(2)
    link = client.records.pop(2)
    old_ids = [conversation["id"] for conversation in store(client.records)["conversations"]]
    (merged,) = store([link])["conversations"]
    assert [models.Conversation.objects.get(call=old).id for old in old_ids] == [merged["id"]] * 2


def test_a_later_record_withdraws_a_finding():
    client = Client()
    client.turn("Look.", image())
    client.swap(client.compact())
    first, second = (
        client.turn("Again.", image()),
        client.send([*client.messages[:1], {"role": "user", "content": "Hi"}]),
    )
    store([*client.records[:2], second])
    assert models.Finding.objects.get().code == "lost-image"
    store([first])
    assert not models.Finding.objects.exists()


def test_projects_share_nothing():
    records = Client(conversation="same").talk(3).records
    store(records, project="one")
    one, two = store(records, project="two")["conversations"]
    assert (one["calls"], two["calls"]) == (3, 3)
    assert one["id"] != two["id"]
    assert [project.blob_set.count() for project in models.Project.objects.all()] == [6, 6]
    delete_project(models.Project.objects.get(name="one"))
    assert [record.context.length for record in exporting.all_records()] == [1, 3, 5]


def test_a_history_is_archived_once_however_often_it_is_sent():
    store(Client().talk(30).records)
    assert (models.Blob.objects.count(), models.Node.objects.count()) == (60, 59)
