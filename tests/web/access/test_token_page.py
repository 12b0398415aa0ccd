import re

import pytest
from django.contrib.auth.models import User

from compactview.store.accounts.models import Membership, Role, Token
from tests.web.access.people import account, bearer, signed_in


def filled_in(page):
    hidden = dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page.text))
    return hidden | {"name": "laptop", "project": "shop", "scope": "write", "sends_as": "dev"}


def test_a_reload_makes_no_second_token_but_a_new_form_does():
    browser = signed_in("dev", shop=Role.REVIEWER)
    form = filled_in(browser.get("/tokens/"))
    made = browser.post("/tokens/", form)
    reloaded = browser.post("/tokens/", form, follow=True)
    assert Token.objects.count() == 1
    assert "already made its token" in reloaded.text
    assert made.context["secret"] not in reloaded.text
    browser.post("/tokens/", filled_in(made))
    assert Token.objects.count() == 2


@pytest.mark.parametrize(
    "demote",
    [
        lambda: Membership.objects.update(role=Role.COSTS),
        lambda: Membership.objects.all().delete(),
        lambda: User.objects.filter(username="dev").update(is_active=False),
    ],
    ids=["demoted", "removed", "deactivated"],
)
def test_a_token_that_lost_its_makers_access_is_listed_as_not_working(demote):
    admin = signed_in("lead", admin=True)
    bearer(account("dev", shop=Role.REVIEWER), "write", "shop")
    assert "Does not work" not in admin.get("/tokens/").text
    demote()
    assert "Does not work" in admin.get("/tokens/").text


@pytest.mark.parametrize("role", [Role.REVIEWER, Role.ADMIN])
def test_only_those_who_may_leave_the_user_empty_are_told_to(role):
    page = signed_in("dev", shop=role).get("/tokens/").text
    assert ("Leave this empty" in page) == (role == Role.ADMIN)
    assert ("readonly" in page) == (role == Role.REVIEWER)


def test_a_new_token_can_be_copied():
    browser = signed_in("dev", shop=Role.REVIEWER)
    assert 'data-copy="secret"' in browser.post("/tokens/", filled_in(browser.get("/tokens/"))).text
