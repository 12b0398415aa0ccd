import io

import pytest

from compactview.jobs import alerts
from compactview.sources.exports import annotations as annotation_lines
from compactview.sources.exports import export
from compactview.store import models
from compactview.store.accounts.models import Role
from compactview.store.annotations import annotations, pins, triage
from compactview.store.archive import exporting
from compactview.store.derive.pending import Analyst
from compactview.store.ingest.importing import Importer
from compactview.store.projects.merging import CannotMerge, merge
from compactview.store.purge import deleting, erasing, purging
from tests.builders import Client, image, log, store
from tests.transcripts import Session
from tests.web.access.people import account, bearer, signed_in

pytestmark = pytest.mark.django_db


def project(name):
    return models.Project.objects.get(name=name)


def exported():
    return b"".join([*export.lines(exporting.all_records()), *annotation_lines.lines(annotations.exported())])


@pytest.fixture
def records():
    """The project "old" has a conversation with a marked finding, and "shop" has another conversation."""
    agent = Client()
    agent.turn("Look at the chart", image())
    agent.swap(agent.compact())
    agent.turn("And now?")
    store(agent.records, project="old")
    store(Session().talk(2).lines)
    assert triage.mark(models.Finding.objects.filter(code="lost-image"), "fixed") == 1
    return agent.records


def test_calls_marks_and_pins_come_along_and_later_imports_follow(records):
    pins.pin(project("old"), "staging only")
    totals, older_export = store([])["totals"], exported()
    merge(project("old"), "shop", "admin")
    Importer().read(io.BytesIO(older_export), models.ImportedFile())
    report = store(records, project="old")
    assert report["totals"] == totals
    assert [each.name for each in models.Project.objects.all()] == ["shop"]
    assert (models.Finding.objects.having("fixed").count(), models.Mark.objects.count()) == (1, 1)
    assert project("shop").pin_set.get().phrase == "staging only"
    assert "“old” with 1 conversation" in project("shop").auditentry_set.get(by="admin").description


def test_a_conversation_in_both_projects_counts_once(records):
    totals = store([])["totals"]
    store(records, project="shop")
    merge(project("old"), "shop", "")
    assert store([])["totals"] == totals
    assert models.Finding.objects.having("fixed").count() == 1


def test_old_links_work_after_two_merges(records, client):
    finding, number = models.Finding.objects.get(code="lost-image"), project("old").pk
    merge(merge(project("old"), "shop", ""), "renamed", "")
    pages = [f"/conversations/{finding.conversation_id}/", finding.get_absolute_url(), f"/projects/{number}/"]
    assert [client.get(page, follow=True).status_code for page in pages] == [200] * 3
    assert client.get(f"/api/v1/findings/{finding.pk}").json()["status"] == "fixed"
    assert client.get("/costs/?project=old").url == "/costs/?project=renamed"
    narrowed = client.get(f"/api/v1/report?project=old&conversation={finding.conversation_id}").json()
    assert narrowed["conversation_count"] == 1
    assert signed_in("outsider", other=Role.ADMIN).get(pages[0]).status_code == 404


@pytest.mark.parametrize(("source", "target"), [("a", "b"), ("b", "a")])
def test_what_was_removed_from_either_stays_removed(source, target):
    session, deleted = Session(), Session().talk(1)
    session.turn("Go", toolUseResult="Go")
    session.say("The door code is upstairs")
    session.reply()
    session.turn("The password is tulip-4711-x")
    store(deleted.lines, project="a")
    deleting.delete_conversation(models.Conversation.objects.get())
    for name in "ab":
        store(session.lines, project=name)
    purging.purge_message(models.Entry.objects.get(conversation__project__name="a", position=3))
    erasing.erase(project("a"), "tulip-4711-x", "")
    merge(project(source), target, "")
    store(deleted.lines, project=source)
    assert [each["calls"] for each in store(session.talk(1).lines, project=source)["conversations"]] == [4]
    assert b"tulip" not in exported()
    assert b"upstairs" not in exported()


def test_no_error_is_announced_again():
    agent = Client().talk(2)
    agent.compact(stop_reason="max_tokens", summary="")
    agent.fail(status=400, message="compaction is not supported", compaction={"type": "summarize"})
    store(agent.records, project="old")
    alerts.add(webhook := models.Webhook(url="http://127.0.0.1/hook"))
    merge(project("old"), "shop", "")
    errors = set(models.Finding.objects.filter(severity="error").values_list("pk", flat=True))
    assert errors
    assert errors <= set(webhook.alert_set.filter(due_at=None).values_list("finding", flat=True))


def test_a_refused_merge_changes_nothing(records):
    models.Project.objects.filter(name="shop").update(synthetic=True)
    before = exported()
    for name in ("old", "shop"):
        with pytest.raises(CannotMerge):
            merge(project("old"), name, "")
    assert exported() == before


def test_the_page_says_who_gains_access_and_tokens_follow(records):
    admin = signed_in("lead", old=Role.ADMIN, shop=Role.ADMIN)
    sender = bearer(account("reviewer", old=Role.REVIEWER, shop=Role.COSTS), "write", "old")
    address = f"/projects/{project('old').pk}/merge/"
    gains = admin.get(address, {"into": "shop"}).context["gains"]
    assert [gain[:2] for gain in gains] == [("reviewer", "shop"), ("The token “agent” of reviewer", "shop")]
    assert admin.post(address, {"into": "shop"}).status_code == 302
    assert project("shop").memberships.get(account__username="reviewer").role == Role.REVIEWER
    sender.post("/api/v1/exchanges", log(Client().talk(1).records), content_type="application/x-ndjson")
    Analyst().settle()
    assert project("shop").conversation_set.count() == 3


@pytest.mark.parametrize("name", ["shop", "unused"])
def test_it_takes_an_admin_of_both(records, name):
    admin = signed_in("lead", old=Role.ADMIN, shop=Role.REVIEWER)
    page = admin.post(f"/projects/{project('old').pk}/merge/", {"into": name})
    assert "Name a project of which you are an admin" in page.text
    assert models.Project.objects.count() == 2
