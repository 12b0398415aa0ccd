import pytest
from django.urls import reverse
from django.utils import timezone

from compactview.store.models import Call, Compaction, Conversation, Entry, Project
from compactview.store.purge import retention
from compactview.store.purge.purging import purge_message
from tests.builders import Client, store
from tests.store.purge.test_purging import MARK, add_trial, expire, marked_log, marked_session
from tests.web.pages import compacted

pytestmark = pytest.mark.django_db

PAGES = {
    Conversation: "conversation conversation-chart resume resume-download incident incident-markdown api:messages",
    Compaction: "compaction payoff-chart untraced lineage instructions corrected-request try-again api:compaction",
    Call: "call call-parameters",
}


def test_retention_is_confirmed_with_the_number_of_conversations_that_go(client):
    store([*Client().talk(1).records, *Client().talk(1).records, *Client(start=timezone.now()).talk(1).records])
    address = reverse("retention", args=[Project.objects.get().pk])
    assert "2 conversations will be purged at once" in client.get(address, {"days": 30}).text
    assert Project.objects.get().retention_days is None

    assert 'value="30"' in client.post(address, {"days": 30}, follow=True).text
    retention.apply_everywhere()
    assert sorted(Conversation.objects.values_list("purged", flat=True)) == ["", "whole", "whole"]

    client.post(address, {"days": ""})
    assert Project.objects.get().retention_days is None


@pytest.mark.parametrize("days", ["0", "-1", "1.5", "soon", "9" * 30])
def test_a_bad_number_of_days_changes_nothing(client, days):
    project = Project.objects.create(name="shop", retention_days=7)
    page = client.post(reverse("retention", args=[project.pk]), {"days": days}, follow=True)
    assert "a whole number of days" in page.text
    assert Project.objects.get().retention_days == 7


def test_a_message_is_purged_after_a_confirmation(client):
    store(compacted(f"The key is {MARK}").records)
    entry = Entry.objects.get(position=1)
    address = reverse("purge-message", args=[entry.call_id, entry.index])
    assert address in client.get(entry.get_absolute_url()).text
    asked = client.get(address).text
    assert all(words in asked for words in (MARK, "may repeat a secret", "/erase/"))

    done = client.post(address, follow=True).text

    assert MARK not in done
    assert all(words in done for words in ("purged from 1 conversation", "This message was purged"))


@pytest.mark.parametrize("how", ["retention", "every message"])
@pytest.mark.slow
def test_no_page_fails_or_shows_what_was_purged(client, how):
    store(marked_log())
    store(marked_session().lines)
    add_trial()
    if how == "retention":
        expire()
    for entry in list(Entry.objects.all()) if how != "retention" else ():
        purge_message(entry)
    addresses = [reverse("trial", args=[Compaction.objects.filter(outcome="ok").first().pk, "a" * 12])]
    for model, routes in PAGES.items():
        addresses += [reverse(route, args=[found.pk]) for route in routes.split() for found in model.objects.all()]
    for entry in Entry.objects.all():
        addresses += [entry.get_absolute_url() + page for page in ("", "json/", "items/0/")]
    pages = {address: client.get(address, follow=True) for address in addresses}
    assert {page.status_code for page in pages.values()} <= {200, 404, 409}
    if how == "retention":
        assert [address for address, page in pages.items() if MARK.encode() in page.getvalue()] == []
    for found in Conversation.objects.all():
        for route in ("conversation", "resume", "incident"):
            assert "purged" in pages[reverse(route, args=[found.pk])].text
        assert client.get(reverse("api:message", args=[found.pk, 1])).status_code == 410


def test_nothing_is_called_never_said_or_dropped_where_text_was_purged(client):
    agent = Client()
    agent.turn(f"Mind the {MARK}.")
    agent.swap(agent.talk(1).compact(summary=f"Mind the {MARK}, and the harp."))
    store(agent.talk(1).records)
    purge_message(Entry.objects.get(voice="summary"))
    for query in ({"q": "harp"}, {"q": "harp", "conversation": Conversation.objects.get().pk}, {"q": MARK}):
        page = client.get("/search/", query).text
        assert "Text was purged from 1 conversation" in page
        assert not any(verdict in page for verdict in ("Not said", "No message holds", "Dropped"))
    assert client.get(reverse("api:search"), {"q": "harp"}).json()["purged"] == 1
    assert "Not judged." in client.get(Compaction.objects.get().get_absolute_url()).text
