import pytest
from anthropic.lib.tools import ToolError
from django.contrib.auth.models import User
from django.test import Client as Browser

from compactview.capture import Recorder, recall_tools
from compactview.store.accounts.models import Membership, Role, Token
from compactview.store.derive.pending import Analyst
from compactview.store.models import Conversation, Record
from tests.builders import Client, archive, log, store
from tests.web.access.people import account, bearer, signed_in


def send(sender, query="", **labels):
    body = log(Client(**labels).talk(1).records)
    return sender.post(f"/api/v1/exchanges{query}", body, content_type="application/x-ndjson")


def filed_under():
    Analyst().settle()
    return set(Conversation.objects.values_list("project__name", "user"))


def test_a_projects_token_overrides_the_project_and_user_of_what_it_sends():
    sender = bearer(account("dev", shop=Role.REVIEWER), "write", "shop", sends_as="dev")
    assert send(sender, "?project=vault", project="vault", user="boss").json()["added"] == 1
    assert filed_under() == {("shop", "dev")}


def test_an_admins_token_for_all_projects_leaves_both_to_the_records():
    send(bearer(account("lead", admin=True), "write"), project="vault", user="boss")
    assert filed_under() == {("vault", "boss")}


def test_each_token_does_one_thing_and_a_session_does_not_send():
    owner = account("lead", admin=True)
    assert bearer(owner, "write").get("/api/v1/report").status_code == 403
    assert send(bearer(owner, "read")).status_code == 403
    assert bearer(owner, "read").get("/accounts/").status_code == 403
    assert send(signed_in("root", admin=True)).status_code == 403
    assert send(Browser())["WWW-Authenticate"] == "Bearer"
    assert not Record.objects.exists()


def test_a_read_token_is_not_shown_its_makers_other_tokens():
    owner = account("lead", admin=True)
    bearer(owner, "write", "vault")
    page = bearer(owner, "read", "shop").get("/tokens/").text
    assert ("shop" in page, "vault" in page) == (True, False)


def test_the_prices_page_counts_what_waits_in_the_tokens_project_alone():
    owner = account("lead", admin=True)
    archive(Client(project="vault").talk(1).records)
    assert "to be priced again" in bearer(owner, "read", "vault").get("/costs/prices/").text
    assert "to be priced again" not in bearer(owner, "read", "shop").get("/costs/prices/").text


@pytest.mark.parametrize(("project", "found"), [("shop", "In the shop."), (None, "In no project.")])
def test_the_recall_tools_read_the_project_of_their_token(monkeypatch, project, found):
    for name, words in {"shop": "In the shop.", "default": "In no project."}.items():
        store([Client(project=name, conversation="ticket").turn(words)])
    reader = bearer(account("lead", admin=True), "read", project)
    monkeypatch.setattr("httpx2.get", lambda url, params, **_: reader.get(url.path, params))
    _, expand = recall_tools("http://127.0.0.1", "", conversation="ticket")
    assert found in expand.call({"number": 1})


@pytest.mark.slow
def test_an_agent_records_and_recalls_with_the_tokens_in_its_environment(live_server, fake_api, monkeypatch, tmp_path):
    owner = account("lead", admin=True)
    monkeypatch.setenv("COMPACTVIEW_HOME", str(tmp_path))
    monkeypatch.setenv("COMPACTVIEW_TOKEN", Token(name="agent", owner=owner, scope="write").issue())
    with Recorder(live_server.url, conversation="ticket") as recorder:
        said = [{"role": "user", "content": "The vault is locked."}]
        fake_api.client(middleware=[recorder]).messages.create(model="claude-opus-5-5", max_tokens=9, messages=said)
    Analyst().settle()

    with pytest.raises(ToolError, match="needs a read token in COMPACTVIEW_READ_TOKEN"):
        recall_tools(live_server.url, conversation="ticket")[1].call({"number": 1})
    monkeypatch.setenv("COMPACTVIEW_READ_TOKEN", Token(name="agent", owner=owner, scope="read").issue())
    assert "The vault is locked." in recall_tools(live_server.url, conversation="ticket")[1].call({"number": 1})


def test_a_read_token_sees_its_project_alone():
    store(Client(project="shop").talk(1).records + Client(project="vault").talk(2).records)
    reader = bearer(account("lead", admin=True), "read", "shop")
    assert reader.get("/api/v1/report").json()["totals"]["calls"] == 1
    assert reader.get("/api/v1/report?project=vault").json()["totals"]["calls"] == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda browser: browser.post(f"/tokens/{Token.objects.get().pk}/revoke/"),
        lambda browser: Membership.objects.update(role=Role.COSTS),
        lambda browser: User.objects.update(is_active=False),
    ],
    ids=["revoked", "owner demoted", "owner deactivated"],
)
def test_a_token_stops_working(change):
    browser = signed_in("dev", shop=Role.REVIEWER)
    sender = bearer(User.objects.get(), "write", "shop")
    assert send(sender).status_code == 200
    change(browser)
    assert send(sender).status_code == 401


def test_a_token_is_shown_once_and_stored_hashed():
    browser = signed_in("dev", shop=Role.REVIEWER)
    made = browser.post("/tokens/", {"name": "laptop", "project": "shop", "scope": "write", "sends_as": "dev"})
    secret = made.context["secret"]
    assert secret in made.text
    assert secret not in browser.get("/tokens/").text + str(Token.objects.values().get())
    assert send(Browser(headers={"Authorization": f"Bearer {secret}"})).status_code == 200


@pytest.mark.parametrize("wanted", [{"project": ""}, {"project": "vault"}, {"sends_as": "boss"}, {"sends_as": ""}])
def test_a_reviewer_makes_tokens_only_for_their_project_and_name(wanted):
    browser = signed_in("dev", shop=Role.REVIEWER, vault=Role.COSTS)
    fields = {"name": "laptop", "project": "shop", "scope": "write", "sends_as": "dev"}
    assert browser.post("/tokens/", fields | wanted).status_code == 400
    assert not Token.objects.exists()


def test_the_same_records_in_two_projects_stay_apart():
    body, lead = log(Client().talk(2).records), account("lead", admin=True)
    for project in ("shop", "vault"):
        receipt = bearer(lead, "write", project).post("/api/v1/exchanges", body, content_type="application/x-ndjson")
        assert receipt.json() == {"added": 2, "duplicates": 0, "problems": []}
    Analyst().settle()
    assert sorted(Conversation.objects.values_list("project__name", "calls")) == [("shop", 2), ("vault", 2)]
