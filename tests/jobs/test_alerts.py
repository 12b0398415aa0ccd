import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.db.models import F

from compactview.jobs import alerts
from compactview.store.derive import pending
from compactview.store.models import Alert, Finding, Mute, Project, RecordGroup, Webhook
from tests.builders import Client, store
from tests.web.pages import compacted

pytestmark = pytest.mark.django_db


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}/hook/s3cret"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def drop_a_block(**labels):
    agent = Client(**labels)
    agent.turn("The vault code is 4711")
    agent.talk(2)
    agent.compact(agent.messages[:-2])
    agent.messages = agent.messages[-2:]
    agent.turn("Go on")
    store(agent.records, f"{agent.name}.jsonl")


def after(seconds):
    """A round of a server's alerter, that much later."""
    Alert.objects.update(due_at=F("due_at") - timedelta(seconds=seconds))
    alerts.Alerter()()


def test_a_new_error_is_announced_once_after_a_minute_without_recorded_text(client, receiver):
    drop_a_block(project="old")
    client.post("/alerts/", {"url": receiver.url})
    drop_a_block(project="shop")
    store(compacted(project="warnings only").records)
    after(0)
    after(50)
    assert receiver.bodies == []
    after(10)
    pending.mark_outdated(RecordGroup.objects.all())
    pending.Analyst().settle()
    after(0)
    after(3600)
    finding = Finding.objects.get(severity="error", conversation__project__name="shop")
    url = f"http://testserver{finding.get_absolute_url()}"
    about = {"id": finding.id, "code": "block-dropped", "severity": "error", "project": "shop", "url": url}
    assert receiver.bodies == [{"text": f"compactview found block-dropped: {url}", **about}]


@pytest.mark.parametrize(
    "settle",
    [
        lambda: Finding.objects.all().delete(),
        lambda: Mute.objects.create(project=Project.objects.get(), code="block-dropped"),
    ],
    ids=["withdrawn", "muted"],
)
def test_a_finding_that_has_gone_within_the_minute_is_not_announced(receiver, settle):
    alerts.add(Webhook(url=receiver.url))
    drop_a_block()
    after(0)
    settle()
    after(60)
    assert (receiver.bodies, Alert.objects.exclude(due_at=None).count()) == ([], 0)


def test_a_projects_webhook_hears_of_no_other(receiver):
    alerts.add(Webhook(url=receiver.url, project=Project.objects.create(name="shop")))
    drop_a_block(project="vault")
    drop_a_block(project="shop")
    after(0)
    after(60)
    assert [body["project"] for body in receiver.bodies] == ["shop"]


def test_a_failure_is_shown_without_the_address_and_retried_ever_more_slowly(client, receiver):
    alerts.add(Webhook(url=receiver.url))
    drop_a_block()
    receiver.status, attempts = 500, []
    for seconds in (0, 60, 30, 30, 30):
        after(seconds)
        attempts.append(len(receiver.bodies))
    assert attempts == [0, 1, 2, 2, 3]
    page = client.get("/alerts/").text
    assert ("HTTP 500" in page, "s3cret" in page) == (True, False)
    receiver.status = 204
    after(3600)
    after(3600)
    assert len(receiver.bodies) == 4


def test_two_servers_that_see_the_same_alert_send_it_once(receiver):
    alerts.add(webhook := Webhook(url=receiver.url))
    drop_a_block()
    after(0)
    receiver.status = 500
    for seen in (Alert.objects.get(), Alert.objects.get()):
        alerts._deliver(webhook, seen)
    assert len(receiver.bodies) == 1


def test_an_admin_can_send_a_test_and_only_http_addresses_are_taken(client, receiver):
    assert client.post("/alerts/", {"url": "ftp://127.0.0.1/"}).status_code == 400
    client.post("/alerts/", {"url": receiver.url})
    assert "was delivered" in client.post(f"/alerts/{Webhook.objects.get().pk}/test/", follow=True).text
    assert receiver.bodies[0]["test"] is True


def test_a_secret_in_a_projects_name_is_masked(client, receiver):
    client.post("/alerts/", {"url": receiver.url})
    drop_a_block(project="sk-ant-api03-q7Zk2Lm9Xw4Rt8Bn3Vc6Hy1Jd5Fg0Ps2")
    after(0)
    after(60)
    assert [body["project"] for body in receiver.bodies] == ["[masked]"]
