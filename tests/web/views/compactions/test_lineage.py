import pytest

from compactview.reports.compactions.lineage import compare_summaries
from compactview.store.models import Compaction
from tests.builders import Client, store

pytestmark = pytest.mark.django_db


def summarised(*summaries):
    client = Client()
    for summary in summaries:
        client.talk(2)
        client.swap(client.compact(summary=summary))
    store(client.talk(1).records)
    return list(Compaction.objects.order_by("number"))


def test_a_summary_opens_down_through_the_earlier_ones(client):
    first, second, third = summarised("Use staging only.", "The index is built.", "It shipped.")

    response = client.get(f"/compactions/{third.id}/lineage/")

    assert [each for each, _ in response.context["generations"]] == [third, second, first]
    assert f"/compactions/{first.id}/lines/" in response.text


def test_a_first_summary_has_nothing_to_be_compared_with(client):
    (only,) = summarised("Use <b>staging</b> only.")

    response = client.get(f"/compactions/{only.id}/lineage/")

    assert response.context["compared"] is None
    assert "&lt;b&gt;staging" in response.text


def test_a_failed_attempt_has_no_lineage(client):
    agent = Client().talk(2)
    agent.compact(stop_reason="max_tokens")
    store(agent.records)

    assert client.get(f"/compactions/{Compaction.objects.get().id}/lineage/").status_code == 404


def test_sentences_are_the_same_reworded_or_a_summarys_own():
    older, newer = compare_summaries(
        "Use staging only. The cart is slow.\nTests pass.", "The cart is still slow. Tests pass. An index was added."
    )

    assert [match for _, match in older] == ["own", "reworded", "same"]
    assert [match for _, match in newer] == ["reworded", "same", "own"]
