import pytest

from compactview.store.accounts.models import Role
from compactview.store.derive import pending
from compactview.store.models import Project
from tests.web.access.people import signed_in

NOTICE = "Still analysing"


@pytest.fixture
def pinned(client, attempt):
    client.post("/pins/", {"project": "default", "phrase": "checkout"})
    return attempt


def test_every_page_says_so_until_the_analysis_is_done(client, pinned):
    pages = ["/", "/pins/", "/findings/", "/findings/lost-pinned-fact/", "/compactions/", "/conversations/"]
    pages += [pinned.get_absolute_url(), pinned.conversation.get_absolute_url()]

    assert all(NOTICE in client.get(page).text for page in pages)
    assert "the analysis has not finished" in client.get("/findings/lost-pinned-fact/").text
    pending.Analyst().settle()
    assert not any(NOTICE in client.get(page).text for page in pages)
    assert "1 open finding" in client.get("/pins/").text


def test_the_work_of_another_project_is_not_mentioned(client, pinned):
    Project.objects.create(name="shop")

    assert NOTICE not in client.get("/findings/?project=shop").text
    assert NOTICE not in signed_in("dev", shop=Role.REVIEWER).get("/findings/").text
