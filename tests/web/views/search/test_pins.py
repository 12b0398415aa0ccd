import pytest

from compactview.store.derive import pending
from compactview.store.models import Finding, Pin, RecordGroup
from tests.builders import Client, store

pytestmark = pytest.mark.django_db


def conversation(summary, *, keep=0, **fields):
    client = Client(**fields).talk(1)
    client.turn("The ticket is  OPS-4711.")
    client.swap(client.compact(client.messages[: 4 - keep], summary=summary), keep=keep)
    return client.talk(1).records


def pinned_findings():
    pending.Analyst().settle()
    return list(Finding.objects.filter(code="lost-pinned-fact"))


def pin(client, phrase="ticket is ops-4711"):
    return client.post("/pins/", {"project": "default", "phrase": phrase})


def test_an_earlier_compaction_that_dropped_the_phrase_gets_a_finding(client):
    store(conversation("Work goes on."))

    pin(client)

    (finding,) = pinned_findings()
    assert [evidence_item["position"] for evidence_item in finding.evidence] == [3]


def test_a_later_one_does_too_and_it_survives_a_rebuild(client):
    store(Client().talk(1).records)
    pin(client)

    store(conversation("Work goes on."))
    pending.mark_outdated(RecordGroup.objects.all())

    assert len(pinned_findings()) == 1


@pytest.mark.parametrize(
    "records",
    [
        conversation("The ticket is OPS-4711, and work goes on."),
        conversation("Work goes on.", keep=2),
        conversation("Work goes on.", project="other"),
    ],
    ids=["in the summary", "in the tail", "in another project"],
)
def test_it_stays_silent_when_the_phrase_is(client, records):
    store(Client().talk(1).records + records)

    pin(client)

    assert pinned_findings() == []


def test_unpinning_withdraws_the_finding(client):
    store(conversation("Work goes on."))
    pin(client)
    pin(client, "Ticket is OPS-4711")
    assert len(pinned_findings()) == 1

    client.post(f"/pins/{Pin.objects.get().pk}/delete/")

    assert pinned_findings() == []


@pytest.mark.parametrize("phrase", [" ", "x" * 501])
def test_an_empty_or_overlong_phrase_is_refused(client, phrase):
    store(Client().talk(1).records)

    assert pin(client, phrase).status_code == 302
    assert not Pin.objects.exists()
