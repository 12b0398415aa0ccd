import re

import pytest

from compactview.repair.trials.api import KEY_VARIABLE, URL_VARIABLE
from compactview.store.derive import reviewing
from compactview.store.models import Compaction, Trial
from tests.builders import store
from tests.fake_api import MODEL
from tests.web.pages import compacted


@pytest.fixture
def addresses(fake_api, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "dummy-key-for-trials")
    monkeypatch.setenv(URL_VARIABLE, fake_api.url)
    agent = compacted("Never run migrations against orders-prod.")
    agent.compact(stop_reason="max_tokens")
    store(agent.records)
    good, failed = Compaction.objects.get(outcome="ok"), Compaction.objects.get(outcome="no-summary")
    trial = Trial.objects.create(
        id="a" * 12,
        project=good.conversation.project,
        compaction_id=good.id,
        call_id=good.call_id,
        model=MODEL,
        max_tokens=2000,
        cut=2,
        summary_as_text=False,
        outcome="ok",
        summary="The new summary.",
    )
    return {
        "resume": f"{good.conversation.get_absolute_url()}resume/",
        "form": f"{good.get_absolute_url()}trials/",
        "trial": trial.get_absolute_url(),
        "correction": f"{failed.get_absolute_url()}instructions/",
    }


@pytest.fixture
def replays(monkeypatch):
    """Makes every conversation count as long, and lists those that are replayed."""
    replayed, review_of = [], reviewing.review_of

    def counting(conversation, **options):
        replayed.append(conversation)
        return review_of(conversation, **options)

    monkeypatch.setattr(reviewing, "QUICK_CALLS", 0)
    monkeypatch.setattr(reviewing, "review_of", counting)
    return replayed


def content(page):
    return re.sub(r'name="csrfmiddlewaretoken" value="\w+"', "", page.text.split('id="replayed"')[1])


@pytest.mark.parametrize("name", ["resume", "form", "trial", "correction"])
def test_a_long_conversation_is_replayed_once_and_after_its_page_appears(client, addresses, replays, name):
    first = client.get(addresses[name], {"like": "recorded"})
    assert f'hx-get="{addresses[name]}?like=recorded&amp;wait=1"' in first.text
    assert replays == []

    rest = client.get(addresses[name], {"like": "recorded", "wait": 1})
    again = client.get(addresses[name], {"like": "recorded"})

    assert "Replaying" not in rest.text
    assert content(again) == content(rest)
    assert len(replays) == 1


def test_a_trial_shows_its_summary_at_once_and_claims_nothing_about_the_recorded_one(client, addresses, replays):
    page = client.get(addresses["trial"]).text

    assert "The new summary." in page
    assert "gave no summary" not in page


def test_a_posted_form_and_a_download_wait_for_the_replay(client, addresses, replays):
    assert "preview" in client.post(addresses["form"], {"model": MODEL, "max_tokens": 2000, "cut": 6}).context
    assert client.get(f"{addresses['resume']}request/").json()["messages"]
