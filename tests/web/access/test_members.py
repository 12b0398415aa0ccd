from django.core.files.uploadedfile import SimpleUploadedFile

from compactview.store.accounts.models import Membership, Role
from compactview.store.models import Project, Record
from tests.builders import Client, log
from tests.web.access.people import account, signed_in


def upload(browser, project, content):
    return browser.post("/imports/upload/", {"project": project, "files": SimpleUploadedFile("mine.jsonl", content)})


def test_a_projects_admin_adds_changes_and_removes_members():
    browser, dev = signed_in("lead", shop=Role.ADMIN), account("dev")
    members = f"/projects/{Project.objects.get().pk}/members/"
    for role in (Role.COSTS, Role.REVIEWER):
        browser.post(members, {"account": "dev", "role": role})
        assert Membership.objects.get(account=dev).role == role
    assert "No account has that name" in browser.post(members, {"account": "x", "role": 1}, follow=True).text
    browser.post(f"{members}{dev.pk}/delete/")
    assert not dev.memberships.exists()


def test_only_an_admin_of_the_server_adds_a_project():
    assert signed_in("lead", shop=Role.ADMIN).post("/projects/", {"name": "new"}).status_code == 403
    assert signed_in("root", admin=True).post("/projects/", {"name": "new"}, follow=True).status_code == 200
    assert [project.name for project in Project.objects.all()] == ["new", "shop"]


def test_a_reviewer_uploads_only_to_their_projects():
    browser = signed_in("dev", shop=Role.REVIEWER, vault=Role.COSTS)
    content = log(Client(project="vault").talk(1).records)
    assert [upload(browser, name, content).status_code for name in ("", "vault", "new", "shop")] == [400, 400, 400, 302]
    assert Record.objects.get().project.name == "shop"


def test_an_unreadable_upload_is_explained_to_its_project_alone():
    browser = signed_in("dev", shop=Role.REVIEWER)
    upload(browser, "shop", b"{oops")
    assert "mine.jsonl" in browser.get("/imports/").text
    assert "mine.jsonl" not in signed_in("other", vault=Role.REVIEWER).get("/imports/").text


def test_the_navigation_offers_what_the_role_allows():
    sections = signed_in("finance", shop=Role.COSTS).get("/").context["sections"]
    assert [section["name"] for section in sections] == ["Overview", "Costs"]


def test_an_account_without_a_role_is_told_what_to_do():
    assert "Ask an admin to add you" in signed_in("new").get("/").text
