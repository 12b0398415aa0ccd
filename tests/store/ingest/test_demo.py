from datetime import timedelta

import pytest
from django.utils import timezone

from compactview import samples
from compactview.store import models
from compactview.store.annotations import pins, triage
from compactview.store.derive.pending import Analyst
from compactview.store.ingest import demo
from tests.builders import Client, archive, store
from tests.transcripts import Session

pytestmark = pytest.mark.django_db


@pytest.fixture
def project(monkeypatch):
    """The samples, cut down to one story with a finding."""
    monkeypatch.setattr(samples, "SCHEDULE", [plan for plan in samples.SCHEDULE if plan.days_ago == 4])
    demo.load_samples()
    Analyst().settle()
    return models.Project.objects.get()


def restart_next_week(monkeypatch):
    later = timezone.now() + timedelta(days=7)
    monkeypatch.setattr(timezone, "now", lambda: later)
    demo.load_samples()
    Analyst().settle()


def test_real_records_among_the_samples_are_not_labelled_replaced_or_removed(project, client, monkeypatch):
    store(Client(project="samples").talk(1).records, "samples.jsonl")
    real = models.Conversation.objects.get(calls=1)
    assert [each == real for each in models.Conversation.objects.all() if not each.is_sample] == [True]
    page = client.get("/imports/?project=samples").text
    assert "beside real conversations" in page
    assert "is synthetic" not in page
    restart_next_week(monkeypatch)
    archive(Session().talk(2).lines, project="samples")
    client.post("/imports/samples/remove/")
    Analyst().settle()
    assert sorted(project.conversation_set.values_list("calls", flat=True)) == [1, 2]
    assert not models.Project.objects.get().synthetic


def test_samples_alone_go_with_their_project(project, client):
    assert models.Conversation.objects.get().is_sample
    client.post("/imports/samples/remove/")
    assert not models.Project.objects.exists()


def test_a_restart_moves_the_samples_and_keeps_mutes_and_pins(project, monkeypatch):
    before = models.Conversation.objects.get()
    triage.mute(project, "lost-image")
    pins.pin(project, "gift card")
    restart_next_week(monkeypatch)
    after = models.Conversation.objects.get()
    assert (after.started_at - before.started_at, after.calls) == (timedelta(days=7), before.calls)
    assert (project.mute_set.count(), project.pin_set.count(), project.files.count()) == (1, 1, 1)


def test_a_restart_keeps_marks_and_their_notes(project, monkeypatch):
    assert triage.mark(models.Finding.objects.all(), "fixed", "Seen")
    restart_next_week(monkeypatch)
    assert set(models.Finding.objects.with_note().values_list("status", "note")) == {("fixed", "Seen")}


def test_a_restart_keeps_trials(project, monkeypatch):
    attempt = models.Compaction.objects.earliest("number")
    settings = {"max_tokens": 1, "cut": 2, "summary_as_text": True, "outcome": "ok"}
    project.trial_set.create(id="a" * 12, compaction=attempt, call=attempt.call, **settings)
    restart_next_week(monkeypatch)
    assert models.Trial.objects.get().compaction == attempt


@pytest.mark.parametrize("has_real_calls", [False, True])
def test_removing_samples_that_were_worked_on_asks_first(project, client, has_real_calls):
    triage.mark(
        models.Finding.objects.filter(pk=models.Finding.objects.earliest("pk").pk),
        "confirmed",
        "Worth showing to the team",
    )
    if has_real_calls:
        store(Client(project="samples").talk(1).records)

    assert "1 mark on findings" in client.post("/imports/samples/remove/").text
    assert models.Mark.objects.exists()

    client.post("/imports/samples/remove/", {"confirmed": "yes"})
    assert not models.Mark.objects.exists()
    assert models.Conversation.objects.count() == has_real_calls
