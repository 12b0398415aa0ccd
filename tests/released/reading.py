"""Reads a store as its users do. The same code records the expected values and checks them in later releases."""

import html
import re
from contextlib import contextmanager

import httpx2

PASSWORD = "a password for the fixtures"


@contextmanager
def serving(command):
    """The address of a server on the command's store."""
    with command.start("serve", "--port", "0") as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
        finally:
            server.kill()


def visitor(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60)


def sign_in(browser, name):
    csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get("/login/").text)[1]
    answer = browser.post("/login/", data={"username": name, "password": PASSWORD, "csrfmiddlewaretoken": csrf})
    assert answer.status_code == 302, f"{name} cannot sign in"


def page(browser, address):
    answer = browser.get(address, follow_redirects=True)
    assert (answer.status_code, answer.url.path == "/login/") == (200, False), address
    return html.unescape(answer.text)


def api(browser, path):
    return browser.get(f"/api/v1/{path}").raise_for_status().json()


def items(browser, path):
    listed = api(browser, path)
    assert listed["next_page"] is None
    return listed["items"]


def contents(browser):
    """What users stored, without the judgements that a later analysis is free to improve."""
    conversations = {}
    for conversation in items(browser, "conversations"):
        id = conversation["id"]
        compactions = [
            api(browser, f"compactions/{each['id']}") for each in items(browser, f"compactions?conversation={id}")
        ]
        conversations[conversation["label"]] = conversation | {
            "originals": [
                _original(browser, id, each["position"]) for each in items(browser, f"conversations/{id}/messages")
            ],
            "summaries": [{name: each[name] for name in ("id", "kind", "outcome", "summary")} for each in compactions],
        }
    triaged = {
        each["id"]: [each["code"], each["status"]] for each in items(browser, "findings") if each["status"] != "open"
    }
    return {"conversations": conversations, "triaged": triaged}


def _original(browser, conversation, position):
    answer = browser.get(f"/api/v1/conversations/{conversation}/messages/{position}")
    return "purged" if answer.status_code == 410 else answer.raise_for_status().json()["body"]
