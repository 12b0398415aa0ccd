from compactview.store.accounts.models import Role
from compactview.store.models import AuditEntry, Conversation, Entry, Project
from compactview.store.purge import retention
from tests.builders import store
from tests.web.access.people import signed_in
from tests.web.pages import compacted


def test_each_removal_is_listed_with_who_made_it_and_without_its_text():
    store(compacted("The code is xylophone.").records, project="shop")
    browser, conversation = signed_in("lead", shop=Role.ADMIN), Conversation.objects.get()
    browser.post(Entry.objects.earliest("position").get_absolute_url() + "purge/")
    browser.post(f"/projects/{conversation.project_id}/retention/", {"days": 1})
    retention.apply_everywhere()
    retention.apply_everywhere()
    assert conversation.get_absolute_url() in browser.get("/audit/").text
    browser.post(f"/conversations/{conversation.pk}/delete/")
    page = browser.get("/audit/?project=shop")
    assert [(entry.by, entry.description) for entry in page.context["page"]] == [
        ("lead", "Deleted a conversation of 5 calls."),
        ("Retention policy", "Purged the text of 1 conversation older than 1 day."),
        ("lead", "Set the retention to 1 day."),
        ("lead", "Purged message #1 from 1 conversation."),
    ]
    assert conversation.get_absolute_url() not in page.text
    assert "xylophone" not in repr(list(AuditEntry.objects.values()))


def test_an_admin_sees_the_entries_of_their_own_projects_only():
    browser = signed_in("lead", vault=Role.ADMIN)
    browser.post(f"/projects/{Project.objects.get().pk}/retention/", {"days": 7})
    assert "7 days" in browser.get("/audit/").text
    other = signed_in("other", shop=Role.ADMIN, vault=Role.REVIEWER)
    assert "7 days" not in other.get("/audit/").text + other.get("/audit/?project=vault").text
    assert signed_in("dev", vault=Role.REVIEWER).get("/audit/").status_code == 403


def test_a_deleted_projects_entries_stay_for_the_servers_admins():
    signed_in("lead", shop=Role.ADMIN).post(f"/projects/{Project.objects.get().pk}/delete/")
    assert "Deleted the project" in signed_in("root", admin=True).get("/audit/").text
    assert "Deleted the project" not in signed_in("successor", shop=Role.ADMIN).get("/audit/").text
