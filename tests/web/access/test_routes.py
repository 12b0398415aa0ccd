"""Walks every route as those who must not see or change the project `vault`."""

import re
from datetime import UTC, datetime

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client as Browser
from django.urls import URLResolver, get_resolver

from compactview.store.accounts.models import Role, Token
from compactview.store.annotations import pins, triage
from compactview.store.derive.pending import Analyst
from compactview.store.models import Compaction, Entry, Finding, ImportedFile, OwnPrice, Pin, Trial, Webhook
from tests.builders import Client, document, image, log, store, system, text
from tests.web.access.people import account, bearer
from tests.web.routes import ADMIN, COSTS, OTHERS, REVIEWER, ROUTES, address

TEXT = "xyzzy"
NAMES = ("vault", "vaultuser", "vaultteam", "vault-model")


def route_names(resolver, prefix=""):
    for pattern in resolver.url_patterns:
        if isinstance(pattern, URLResolver):
            yield from route_names(pattern, f"{pattern.namespace}:" if pattern.namespace else prefix)
        else:
            yield f"{prefix}{pattern.name}"


@pytest.fixture
def things():
    labels = {"project": "vault", "user": "vaultuser", "tags": {"team": "vaultteam"}, "conversation": f"{TEXT} label"}
    agent = Client(start=datetime(2026, 3, 2, tzinfo=UTC), **labels)
    agent.turn(text(f"{TEXT} checkout. Never deploy {TEXT} on Fridays."), image(), document(TEXT))
    agent.messages.append(system(f"{TEXT} only"))
    agent.turn(f"More {TEXT}", model="vault-model")
    agent.swap(agent.compact(summary=f"checkout {TEXT}", compaction={"type": "summarize", "instructions": TEXT}))
    agent.turn(f"Ship {TEXT}")
    agent.fail(message=TEXT)
    store([*agent.records, {TEXT: 1}], f"{TEXT}.jsonl")
    store(Client(project="shop").talk(1).records)
    attempt, finding = Compaction.objects.get(), Finding.objects.get(code="lost-image")
    project, first = attempt.conversation.project, Entry.objects.get(conversation=attempt.conversation, position=1)
    pins.pin(project, f"deploy {TEXT}")
    Analyst().settle()
    triage.mark(Finding.objects.filter(pk=finding.pk), "confirmed", TEXT, "vaultuser")
    settings = {"max_tokens": 1, "cut": 2, "summary_as_text": False, "instructions": TEXT, "summary": TEXT, "cost": 1}
    Trial.objects.create(id="a" * 12, project=project, compaction=attempt, call=attempt.call, outcome="ok", **settings)
    bearer(member := account("vaultuser", vault=Role.ADMIN), "write", "vault")
    return {
        "conversation": attempt.conversation_id,
        "compaction": attempt.id,
        "call": first.call_id,
        "finding": finding.id,
        "code": finding.code,
        "trial": "a" * 12,
        "project": project.pk,
        "account": member.pk,
        "pin": Pin.objects.get().pk,
        "token": Token.objects.get().pk,
        "file": ImportedFile.objects.get(projects=project).pk,
        "webhook": Webhook.objects.create(url="http://127.0.0.1:9/", project=project).pk,
        "price": OwnPrice.objects.create(model="house", alias="claude-sonnet-4-5").pk,
        "zero": 0,
        "one": 1,
    }


def readings(browser, route, things):
    """The status and text of each way to ask, without what the question itself said."""
    asked = {"q": "checkout", "side": "before", "start": 0, "stop": 9}
    narrowed = [{}, {"project": "vault"}, {"conversation": things["conversation"]}, {"call": things["call"]}]
    views = [{"by": by} for by in ("project", "user", "model", "tag", "iteration") if route.startswith("cost")]
    for query in narrowed + views:
        for headers in ({}, {"HX-Request": "true", "Compactview-Seen": "none"}):
            response = browser.get(address(route, things), asked | query, headers=headers)
            # A random token can spell any word.
            page = re.sub(r'"\w{64}"', "", response.getvalue().decode(errors="replace"))
            said = page + str(response.headers)
            yield response.status_code, said.replace("vault", "") if "project" in query else said


def everything_stored():
    kept = (model for model in apps.get_models() if model._meta.app_label in ("store", "accounts"))
    rows = {model: list(model.objects.order_by("pk").values()) for model in kept}
    for token in rows[Token]:
        del token["last_used_on"]
    return rows, list(User.objects.values("username", "is_active", "is_superuser", "password"))


def browser_of(who):
    browser = Browser()
    if who == "token of another project":
        return bearer(User.objects.get_or_create(username="root", is_superuser=True)[0], "read", "shop")
    roles = {"admin of another project": {}, "costs only": {"vault": Role.COSTS}, "reviewer": {"vault": Role.REVIEWER}}
    if who == "costs only, nothing else":
        browser.force_login(account("me", vault=Role.COSTS))
    elif who != "stranger":
        browser.force_login(account("me", shop=Role.ADMIN, **roles[who]))
    return browser


def test_the_walk_knows_every_route():
    assert set(route_names(get_resolver())) == set(ROUTES)


def test_a_stranger_is_turned_away_everywhere(things):
    answers = {route: {status for status, _ in readings(Browser(), route, things)} for route in ROUTES}
    assert {route for route, statuses in answers.items() if not statuses <= {302, 401}} == {"login", "health"}
    assert "vault" not in "".join(Browser().get(path).text for path in ("/login/", "/health/", "/no-such-page/"))


@pytest.mark.slow
@pytest.mark.parametrize("who", ["admin of another project", "token of another project"])
def test_another_project_reveals_nothing(things, who):
    browser, hidden = browser_of(who), (TEXT, *NAMES, things["finding"])
    answers = [(route, *answer) for route in ROUTES for answer in readings(browser, route, things)]
    assert {(route, secret) for route, _, said in answers for secret in hidden if secret in said.lower()} == set()
    about_the_vault = {route for route, names in ROUTES.items() if names and names != "code"}
    assert {route for route, status, _ in answers if route in about_the_vault and status not in (403, 404)} == set()
    assert {route for route, status, _ in answers if status >= 500} == set()


@pytest.mark.slow
@pytest.mark.parametrize("who", ["costs only", "costs only, nothing else"])
def test_a_costs_only_member_sees_figures_and_no_text(things, who):
    browser = browser_of(who)
    answers = [(route, *answer) for route in ROUTES for answer in readings(browser, route, things)]
    assert {route for route, _, said in answers if TEXT in said.lower()} == set()
    assert {route for route, status, _ in answers if (route in COSTS and status != 200) or status >= 500} == set()
    assert "vaultuser" in browser.get("/costs/?by=user").text


def test_a_reviewer_does_see_what_the_others_must_not(things):
    browser = browser_of("reviewer")
    answers = {route: next(readings(browser, route, things)) for route in REVIEWER | ADMIN | OTHERS}
    only_posts = {"upload", "mark", "mute", "unpin"}
    refused = {route for route, (status, _) in answers.items() if status in (403, 404)}
    # The audit log opens for an admin of any project, and lists only theirs.
    assert refused == {*ADMIN, *OTHERS, *only_posts, "corrected-request"} - {"audit-log"}
    assert {"conversation", "search", "trial", "api:message", "imports"} <= {
        r for r in answers if TEXT in answers[r][1]
    }


@pytest.mark.parametrize(
    "who", ["stranger", "admin of another project", "token of another project", "costs only", "reviewer"]
)
def test_nobody_changes_what_is_beyond_their_role(things, who):
    browser = browser_of(who)
    form = {"project": "vault", "phrase": "a phrase", "status": "fixed", "finding": things["finding"], "role": 3}
    form |= {
        "account": "me",
        "name": "new",
        "scope": "read",
        "sends_as": "me",
        "percent": 5,
        "days": 1,
        "url": "http://127.0.0.1/",
    }
    batch, before = log(Client(project="vault").talk(1).records), everything_stored()
    for route in ROUTES.keys() - {"logout", *(REVIEWER if who == "reviewer" else ())}:
        assert browser.post(f"{address(route, things)}?project=vault", form).status_code < 500, route
        if route.startswith("api:"):
            browser.post(address(route, things), batch, content_type="application/x-ndjson")
        assert everything_stored() == before, route
