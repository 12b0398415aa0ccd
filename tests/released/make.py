"""Makes the fixtures of release 77c2968. It uses that release's internals, so run it in a checkout of that commit:

    cd CHECKOUT && PYTHONPATH=. .venv/bin/python /path/to/tests/released/make.py /path/to/tests/released/77c2968

The fixtures stand for what users have on their disks. Never make them again with later code.
"""

import gzip
import json
import os
import sqlite3
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import django
from reading import PASSWORD, contents, serving, sign_in, visitor

from tests.cli.running import Command

RULE = "Never run migrations against orders-prod."


def logs():
    from tests.builders import Client, image
    from tests.transcripts import Session

    checkout = Client("checkout", project="shop", user="ada", conversation="checkout", tags={"team": "payments"})
    checkout.turn(f"Why is checkout slow? {RULE}", image())
    checkout.turn("The basket holds Größe 42 and 靴.")
    checkout.use_tool("The query takes 900 ms.")
    checkout.swap(checkout.compact(summary="The cart is slow."))
    checkout.turn("Ship it")

    refund = Client("refund", project="shop", user="ben", conversation="refund")
    refund.turn("Refund order 1182.")
    refund.turn("The door code is tangerine-walrus.")
    refund.compact(stop_reason="max_tokens")
    refund.threshold("Go on.", summary="Order 1182 is refunded.")
    refund.fail()

    own = Client("own", project="lab", conversation="own-model")
    own.parameters["model"] = "house-model"
    own.talk(2)

    expired = Client("expired", project="archive", conversation="expired")
    expired.turn("This outlived its retention: marzipan-otter.")
    expired.swap(expired.compact())
    expired.talk(1)

    session = Session(sessionId="worktree-session", cwd="/home/dev/till/.claude/worktrees/receipts")
    session.turn("Print the tax on each receipt.")
    session.call_tool("toolu_task", "Task", prompt="Find the receipt template.")
    agent = session.subagent("a1")
    agent.turn("Find the receipt template.")
    session.now = agent.now
    session.result("toolu_task", toolUseResult={"agentId": "a1"})
    session.reply("The template is receipt.html.")
    session.compact("The tax goes into receipt.html.")
    session.turn("Now add a test.")

    folder = "projects/-home-dev-till--claude-worktrees-receipts"
    return {
        "calls.jsonl": [*checkout.records, *refund.records, *own.records, *expired.records],
        f"{folder}/worktree-session.jsonl": session.lines,
        f"{folder}/worktree-session/subagents/agent-a1.jsonl": agent.lines,
    }


def work_in_the_dashboard():
    """Returns the tokens, and the words that pages must go on showing."""
    from compactview.repair.api import KEY_VARIABLE, URL_VARIABLE
    from compactview.store.pending import Analyst
    from django.contrib.auth.models import User
    from django.test import Client as Browser
    from django.test.utils import setup_test_environment

    from compactview.store import models
    from compactview.store.purge import retention
    from tests.fake_api import MODEL, FakeApi

    setup_test_environment()
    browser = Browser()
    browser.force_login(User.objects.get(username="lead"))

    def post(address, **fields):
        answer = browser.post(address, fields)
        assert answer.status_code in (200, 302), address
        Analyst().settle()
        return answer

    project = dict(models.Project.objects.values_list("name", "pk"))
    for name, role in {"reviewer": 2, "finance": 1}.items():
        post("/accounts/", username=name, password1=PASSWORD, password2=PASSWORD)
        post(f"/projects/{project['shop']}/members/", account=name, role=role)
    tokens = {
        name: post("/tokens/", name=f"{name} token", project="shop", scope=scope, sends_as="agent").context["secret"]
        for name, scope in {"read": "read", "write": "write", "revoked": "read"}.items()
    }
    post("/tokens/3/revoke/")

    post("/costs/prices/", model="house-model", input=2, output=8, cache_read=0.2, cache_write=2.5, cache_write_1h=4)
    post("/costs/prices/discount/", percent=10)
    post("/pins/", project="shop", phrase="Größe 42")
    marked = models.Finding.objects.get(code="lost-image")
    post("/findings/mark/", finding=marked.pk, status="fixed", note="The screenshot is sent again.")
    post("/findings/no-summary/mute/", project="shop", note="The limit is raised.")

    compaction = models.Compaction.objects.get(conversation__label="checkout").get_absolute_url()
    with FakeApi() as api:
        os.environ |= {KEY_VARIABLE: "dummy-key", URL_VARIABLE: api.url}
        choices = {"model": MODEL, "max_tokens": 2000, "cut": 8, "instructions": "Keep every rule, word for word."}
        preview = post(f"{compaction}trials/", **choices).context["preview"]
        sent = post(
            f"{compaction}trials/", **choices, send="", previewed=preview["fingerprint"], ticket=preview["ticket"]
        )
        for thread in threading.enumerate():
            if thread.name == "trial":
                thread.join()

    post(models.Entry.objects.get(conversation__label="refund", position=3).get_absolute_url() + "purge/")
    post(f"/projects/{project['archive']}/retention/", days=30)
    retention.apply_everywhere()
    Analyst().settle()

    return {
        "tokens": tokens,
        "pages": {
            "/pins/": ["Größe 42"],
            compaction: ["The screenshot is sent again.", "The cart is slow."],
            "/findings/no-summary/?project=shop": ["The limit is raised."],
            sent.url: ["Keep every rule, word for word.", models.Trial.objects.get().summary.split("\n")[0]],
        },
        "admin_pages": {
            "/accounts/": ["lead", "reviewer", "finance"],
            "/tokens/": ["read token", "write token", "revoked token"],
            "/costs/prices/": ["house-model"],
            f"/projects/{project['archive']}/": ['value="30"'],
            "/imports/": ["calls.jsonl"],
        },
    }


def main(target, command):
    from tests.builders import log

    for name, lines in logs().items():
        command.write(name, log(lines).decode())
    command("import", "calls.jsonl", "projects")
    command("admin", "lead", "--password-stdin", stdin=PASSWORD)
    expected = work_in_the_dashboard()

    command("backup", str(target / "store.backup"))
    (target / "export.jsonl").write_text(command("export").stdout, encoding="utf-8")
    with closing(sqlite3.connect(command.home / "compactview.sqlite3")) as database:
        database.executescript("DELETE FROM django_session; PRAGMA wal_checkpoint(TRUNCATE);")
    (target / "compactview.sqlite3.gz").write_bytes(gzip.compress((command.home / "compactview.sqlite3").read_bytes()))

    with serving(command) as url, visitor(url) as browser:
        sign_in(browser, "lead")
        expected["store"] = contents(browser)
    command.home = command.folder / "imported"
    command("import", str(target / "export.jsonl"))
    with serving(command) as url, visitor(url) as browser:
        expected["export"] = contents(browser)
    (target / "expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    for variable in [name for name in os.environ if name.startswith(("ANTHROPIC_", "CLAUDE_", "COMPACTVIEW_"))]:
        del os.environ[variable]
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        command = Command(Path(scratch))
        os.environ |= {"COMPACTVIEW_HOME": str(command.home), "DJANGO_SETTINGS_MODULE": "compactview.settings"}
        django.setup()
        main(Path(sys.argv[1]).resolve(), command)
