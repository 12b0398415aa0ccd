"""Follows all that the pages offer to each role, and none of it may be refused."""

from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

import pytest
from django.contrib.auth.models import User
from django.test import RequestFactory
from django.urls import resolve

from compactview.store.accounts.models import Role
from compactview.store.models import Project
from compactview.web.access.middleware import AccessMiddleware
from tests.builders import store
from tests.web.access.people import signed_in
from tests.web.pages import compacted


class Offers(HTMLParser):
    def __init__(self, address, text):
        super().__init__()
        self.address, self.links, self.posts = address, [], []
        self.feed(text)

    def handle_starttag(self, tag, pairs):
        given = dict(pairs)
        if tag == "a":
            self.links.append(urljoin(self.address, given["href"]).partition("#")[0])
        elif tag == "form" and given.get("method") == "post":
            self.posts.append(urlsplit(urljoin(self.address, given.get("action", ""))).path)


def may_post(path):
    """Asks the policy alone, so that nothing is deleted on the way."""
    request = RequestFactory().post(path)
    request.user, request.resolver_match = User.objects.get(), resolve(path)
    return AccessMiddleware(print).process_view(request, None, (), request.resolver_match.kwargs) is None


def walk(browser):
    """The routes that were reached, and the offers that were refused. Each path is opened once."""
    waiting, seen, refused = [("/", ""), ("/costs/?project=nothing", "")], set(), set()
    while waiting:
        address, source = waiting.pop(0)
        path = urlsplit(address).path
        if path in seen and source:
            continue
        seen.add(path)
        response = browser.get(address)
        if response.status_code != 200:
            refused.add((source, address))
        elif response["Content-Type"].startswith("text/html"):
            offers = Offers(address, response.text)
            waiting += [(link, address) for link in offers.links]
            refused |= {(address, post) for post in set(offers.posts) if not may_post(post)}
    return {resolve(path).view_name for path in seen}, refused


@pytest.fixture(autouse=True)
def _projects():
    for name in ("shop", "depot"):
        agent = compacted(project=name)
        agent.turn("And now?", model="unpriced-model")
        store(agent.records, f"{name}.jsonl")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("roles", "furthest"),
    [
        ({"shop": Role.COSTS}, {"prices", "cost-review"}),
        ({"shop": Role.REVIEWER}, {"message", "tokens"}),
        ({"shop": Role.ADMIN}, {"purge-message", "delete-conversation", "delete-project"}),
        ({"shop": Role.ADMIN, "depot": Role.REVIEWER}, {"purge-message"}),
        ({"shop": Role.REVIEWER, "depot": Role.COSTS}, {"message"}),
    ],
)
def test_nobody_is_offered_what_their_role_refuses(roles, furthest):
    reached, refused = walk(signed_in("me", **roles))
    assert refused == set()
    assert furthest <= reached


@pytest.mark.parametrize(
    ("roles", "address"), [({"depot": Role.COSTS}, "/"), ({"depot": Role.COSTS, "shop": Role.ADMIN}, "/?project=depot")]
)
def test_the_overview_says_nothing_of_findings_that_it_cannot_show(roles, address):
    page = signed_in("me", **roles).get(address).text
    assert "Your role shows costs only" in page
    assert [claim for claim in ("No errors", "Worst findings", "/findings/?project=depot") if claim in page] == []


def test_a_member_with_two_roles_is_told_whose_findings_they_see():
    browser = signed_in("me", depot=Role.COSTS, shop=Role.REVIEWER)
    assert "in the projects that you review" in browser.get("/").text
    assert '<option value="depot"' in browser.get("/costs/").text
    assert '<option value="depot"' not in browser.get("/findings/").text


def test_samples_are_offered_only_until_they_are_there():
    browser = signed_in("root", admin=True)
    assert "Load the samples" in browser.get("/imports/").text
    Project.objects.create(name="samples", synthetic=True)
    assert "Load the samples" not in browser.get("/imports/").text
