import pytest
from django.contrib.auth.models import User

from tests.web.access.people import PASSWORD, account, signed_in


def sign_in(client, name="lead", password=PASSWORD, **more):
    return client.post("/login/", {"username": name, "password": password, **more})


def test_the_first_account_closes_every_page(client):
    assert client.get("/costs/").status_code == 200
    account("lead", admin=True)
    assert client.get("/costs/?user=a").url == "/login/?next=/costs/%3Fuser%3Da"
    assert sign_in(client, next="/costs/?user=a").url == "/costs/?user=a"
    assert client.get("/costs/").status_code == 200
    client.post("/logout/")
    assert client.get("/costs/").status_code == 302


def test_a_shared_server_stays_closed_without_accounts(client, settings):
    settings.ALWAYS_REQUIRE_LOGIN = True
    assert client.get("/").status_code == 302


def test_five_failures_lock_out_one_name_at_one_address(client):
    account("lead")
    account("other")
    assert [sign_in(client, password="guess").status_code for _ in range(5)] == [200, 200, 200, 200, 429]
    assert "Try again in 15 minutes" in sign_in(client).text
    assert sign_in(client, "other").status_code == 302


def test_a_new_password_from_an_admin_ends_the_lockout(client):
    locked, admin = account("lead"), signed_in("root", admin=True)
    for _ in range(5):
        sign_in(client, password="guess")
    admin.post(f"/accounts/{locked.pk}/", {"new_password1": "staple of light", "new_password2": "staple of light"})
    assert sign_in(client, password="staple of light").status_code == 302


def test_a_page_whose_session_has_ended_is_told_to_reload(client):
    account("lead")
    response = client.get("/", headers={"Sec-Fetch-Mode": "cors"})
    assert (response.status_code, response["HX-Refresh"]) == (401, "true")


def test_a_deactivated_account_is_signed_out():
    browser = signed_in("lead", admin=True)
    User.objects.update(is_active=False)
    assert browser.get("/").status_code == 302


def test_the_first_account_cannot_be_made_in_the_browser(client):
    assert client.post("/accounts/", {"username": "a", "password1": PASSWORD, "password2": PASSWORD}).status_code == 400
    assert not User.objects.exists()


@pytest.mark.parametrize("action", ["standing", "delete"])
def test_an_admin_changes_others_but_never_themselves(action):
    browser, other = signed_in("lead", admin=True), account("other", admin=True)
    assert browser.post(f"/accounts/{User.objects.get(username='lead').pk}/{action}/").status_code == 400
    assert browser.post(f"/accounts/{other.pk}/{action}/").status_code == 302
    assert [admin.username for admin in User.objects.filter(is_superuser=True)] == ["lead"]
