"""`import --to` against a live server, whose store is the test's own."""

import gzip
import json
import signal
import socket

import httpx2
import pytest
from click.testing import CliRunner
from django.core.management import call_command
from django.utils import timezone

from compactview.cli.importing.to_server import client as server_client
from compactview.cli.importing.to_server import send as sending
from compactview.cli.importing.to_server import uploader
from compactview.cli.main import main
from compactview.reports import json_report
from compactview.sources.exports import parts
from compactview.sources.files.paths import inputs
from compactview.store.accounts.models import Role, Token
from compactview.store.derive.pending import Analyst
from compactview.store.ingest.importing import Importer
from compactview.store.models import ImportedFile, Project, Record
from compactview.store.purge.deleting import delete_project
from tests.analysis.scripts import play
from tests.builders import log
from tests.cli.running import call, failed_compaction, prompt
from tests.sources.logs import wrapped
from tests.sources.test_formats import WHOLE_CALLS
from tests.transcripts import Session
from tests.waiting import until
from tests.web.access.people import account

pytestmark = pytest.mark.django_db(transaction=True)


class Wire:
    """Notes each request's body, and lets a test stand between the sender and the server."""

    def __init__(self, monkeypatch):
        self.parts = []
        self.meddle = lambda number, deliver: deliver()
        deliver = httpx2.HTTPTransport.handle_request

        def handle(transport, request):
            if not request.url.path.endswith("/files"):
                return deliver(transport, request)
            self.parts.append(gzip.decompress(request.content))
            return self.meddle(len(self.parts), lambda: deliver(transport, request))

        monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", handle)


@pytest.fixture
def wire(monkeypatch):
    monkeypatch.setattr(server_client, "FIRST_PAUSE", 0.001)
    return Wire(monkeypatch)


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path.relative_to(tmp_path) / "logs").mkdir()
    return folder


@pytest.fixture
def send(live_server, logs, monkeypatch):
    monkeypatch.setattr(uploader, "_login", lambda: "dev")
    monkeypatch.setenv("NO_PROXY", "*")

    def run(*arguments, token=None, status=0, to=live_server.url, stdin=None):
        command = ["import", *(arguments or ["logs"]), "--to", to]
        result = CliRunner().invoke(main, command, stdin, {"COMPACTVIEW_TOKEN": token}, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result.stderr

    return run


def report():
    Analyst().settle()
    return json_report.report()


def empty_the_store():
    call_command("flush", interactive=False, verbosity=0)


def local_report(folder):
    empty_the_store()
    importer = Importer()
    for source in inputs([folder]):
        importer.read_path(source)
    # Only a sender fills in the login name.
    local = report()
    return local | {"conversations": [each | {"user": each["user"] or "dev"} for each in local["conversations"]]}


def users():
    return set(Record.objects.values_list("user", flat=True))


def token(owner, scope="write", project=None, **fields):
    owned = project and Project.objects.get_or_create(name=project)[0]
    return Token(name="laptop", owner=owner, scope=scope, project=owned, **fields).issue()


def as_bytes(data):
    return data if isinstance(data, bytes) else (data if isinstance(data, str) else json.dumps(data)).encode()


@pytest.mark.parametrize("records_a_part", [2, 1000])
@pytest.mark.slow
def test_the_server_reports_what_a_local_import_would(send, logs, monkeypatch, records_a_part):
    monkeypatch.setattr(parts, "PART_RECORDS", records_a_part)
    for name, data in WHOLE_CALLS.items():
        (logs / name.replace("'", "")).write_bytes(as_bytes(data))
    (logs / "agent.jsonl").write_bytes(log(play([["image", "swap", "tool"], ["threshold", "retry"]])))
    (logs / "broken.jsonl").write_text(call("a") + "{oops\n" + failed_compaction() + '{"request": {}}\n')
    (logs / "stream.jsonl").write_bytes(log(Session().talk(2).stream))
    (logs / "notes.txt").write_text("Hello")
    said = send()
    assert "logs/broken.jsonl:2: not valid JSON" in said
    assert "passed over 1 file" in said
    sent = report()
    assert len(sent["problems"]) == 2
    assert any(conversation["findings"] for conversation in sent["conversations"])
    assert sent == local_report(logs)


@pytest.mark.slow
@pytest.mark.parametrize("step", [331, 1500])
def test_so_it_does_for_growing_transcripts_with_subagents(send, logs, step):
    session = Session().talk(2)
    agent = session.subagent("a1")
    agent.fields["cwd"] = "/home/dev/shop/deeper"
    agent.talk(2).compact("The agent's summary")
    session.lines.append({"type": "a-new-kind-of-bookkeeping"})
    session.compact(keep=session.lines[-3:-1])
    session.talk(2).lines += [{"type": "file-history-snapshot"}] * 20
    (logs / "s/subagents").mkdir(parents=True)
    files = {logs / "s.jsonl": log(session.lines), logs / "s/subagents/agent-a1.jsonl": log(agent.talk(1).lines)}
    for end in range(step, max(map(len, files.values())) + step, step):
        for path, data in files.items():
            with path.open("ab") as file:
                file.write(data[end - step : end])
        send()
    sent = report()
    assert {conversation["project"] for conversation in sent["conversations"]} == {"shop"}
    assert sum(len(conversation["compactions"]) for conversation in sent["conversations"]) == 2
    assert sent["problems"] == []
    assert sent == local_report(logs)


def test_only_what_is_new_is_sent(send, logs, wire):
    (logs / "a.jsonl").write_text(call("first") + "{oops\n")
    send()
    assert "0 new calls, 1 already known" in send()
    assert len(wire.parts) == 1
    with (logs / "a.jsonl").open("a") as file:
        file.write(call("second"))
    assert "1 new call, 1 already known" in send()
    assert (b"first" in wire.parts[1], b"second" in wire.parts[1]) == (False, True)
    assert [problem["line"] for problem in report()["problems"]] == [2]


def test_what_the_server_no_longer_has_is_sent_again(send, logs):
    (logs / "a.jsonl").write_text(call())
    send()
    delete_project(Project.objects.get())
    assert "1 new call" in send()


def test_credentials_do_not_leave(send, logs, wire):
    record = wrapped(headers={"x-api-key": "sk-ant-hush", "Cookie": "hush", "anthropic-version": "2023-06-01"})
    failure = prompt("e", type="system", error={"headers": {"set-cookie": "hush"}})
    (logs / "a.jsonl").write_text(json.dumps(record) + "\n" + failure)
    send()
    assert b"anthropic-version" in wire.parts[0]
    assert b"hush" not in wire.parts[0]


def test_parts_are_bounded(send, logs, wire, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 2000)
    (logs / "a.jsonl").write_text("".join(call(str(number)) for number in range(30)))
    assert "30 new calls" in send()
    assert max(map(len, wire.parts)) < 3000


def test_standard_input_is_sent(send):
    assert "1 new call" in send("-", stdin=call())
    assert ImportedFile.objects.get().name == "standard input"


def test_a_session_with_unstorable_characters_is_sent(send, logs):
    (logs / "a.jsonl").write_text(prompt("a", sessionId="s\0\ud800", cwd="/home/\0\ud800"))
    assert "1 new line" in send()
    assert "1 already known" in send()


@pytest.mark.slow
@pytest.mark.parametrize("failing", [1, 2, 3])
@pytest.mark.parametrize("fault", ["no connection", "503", "answer lost", "store replaced"])
def test_an_outage_loses_and_repeats_nothing(send, logs, wire, monkeypatch, fault, failing):
    (logs / "a.jsonl").write_text(call("before"))
    send()
    with (logs / "a.jsonl").open("a") as file:
        file.write("{oops\n" + "".join(call(str(number)) for number in range(5)))
    monkeypatch.setattr(parts, "PART_RECORDS", 2)

    def meddle(number, deliver):
        if number != 1 + failing:
            return deliver()
        if fault == "503":
            return httpx2.Response(503)
        if fault == "answer lost":
            deliver().read()
        if fault == "store replaced":
            empty_the_store()
        raise httpx2.ConnectError("Connection refused")

    wire.meddle = meddle
    said = send()
    assert "Trying again" in said
    assert "is back" in said
    note = ImportedFile.objects.get()
    assert (note.added + note.duplicates, note.finished) == (6, True)
    assert report() == local_report(logs)


def test_a_file_that_the_server_rejects_holds_up_no_other(send, logs, wire):
    (logs / "a.jsonl").write_text(call("a"))
    (logs / "b.jsonl").write_text(call("b"))
    wire.meddle = lambda number, deliver: httpx2.Response(413, text="<html>") if number == 1 else deliver()
    said = send(status=2)
    assert "logs/a.jsonl: not sent" in said
    assert "a proxy in front of it limits the size" in said
    assert "1 of 2 files could not be sent" in said
    assert "1 new call, 1 already known" in send()


def test_a_server_that_is_not_there_is_a_clear_error(send):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert "cannot be reached" in send(to=f"http://127.0.0.1:{silent.getsockname()[1]}", status=2)


def test_a_wrong_address_is_a_clear_error(send, live_server):
    assert "not the http:// or https:// address" in send(to="logs.jsonl", status=2)
    assert "does not answer like a compactview server" in send(to=f"{live_server.url}/costs", status=2)


def test_a_refused_token_is_a_clear_error(send, logs):
    (logs / "a.jsonl").write_text(call())
    admin = account("admin", admin=True)
    revoked = token(admin, revoked_at=timezone.now())
    assert "needs a token" in send(status=2)
    assert "unknown or revoked" in send("logs", "--watch", token=revoked, status=2)
    assert "can only read" in send(token=token(admin, "read"), status=2)
    assert not Record.objects.exists()


def test_records_without_a_user_get_the_login_name(send, logs):
    (logs / "a.jsonl").write_text(
        prompt("a", cwd="/srv/shop") + call("b") + json.dumps(json.loads(call("c")) | {"user": "own"})
    )
    send()
    assert list(Record.objects.order_by("line").values_list("user", flat=True)) == ["dev", "dev", ""]


def test_options_label_every_record(send, logs):
    (logs / "a.jsonl").write_text(prompt("a") + call("b"))
    send("logs", "--user", "given", "--project", "named")
    assert (users(), Project.objects.get().name) == ({"given"}, "named")


def test_a_token_fixes_the_project_and_the_user(send, logs, client):
    (logs / "a.jsonl").write_text(prompt("a") + "{oops\n")
    member = account("member", support=Role.REVIEWER)
    secret = token(member, project="support", sends_as="member")
    assert "under the user member" in send("logs", "--user", "other", token=secret, status=2)
    assert "under the project support" in send("logs", "--project", "other", token=secret, status=2)
    assert "project support, as member" in send(token=secret)
    assert (users(), Project.objects.get().name) == ({"member"}, "support")
    assert "0 new lines" in send(token=token(member, project="support", sends_as="member"))
    client.force_login(member)
    page = client.get("/imports/").text
    assert [text for text in ("logs/a.jsonl", "Sent by member on", "Line 2: not valid JSON") if text not in page] == []


def test_one_project_learns_nothing_from_the_bookmarks_of_another(send, logs):
    (logs / "a.jsonl").write_text(call())
    admin = account("admin", admin=True)
    for project in ("one", "two"):
        assert "1 new call" in send(token=token(admin, project=project))


@pytest.mark.parametrize("route", ["files", "files/bookmarks"])
@pytest.mark.parametrize("body", [b"\n", b"[]", b"\xff", b'{"key": "x", "keys": ["x"]}', b"[" * 100_000])
def test_a_bad_first_line_is_refused(client, route, body):
    assert client.post(f"/api/v1/{route}", body, content_type="application/x-ndjson").status_code == 400


def test_watching_carries_on_through_an_outage_and_without_file_events(send, logs, wire, monkeypatch):
    def follow(changes, stop):
        if (logs / "a.jsonl").exists():
            raise KeyboardInterrupt
        (logs / "a.jsonl").write_text(call())
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(sending.Changes, "follow", follow)
    monkeypatch.setattr(sending, "RETRY_SECONDS", 0)
    monkeypatch.setattr(server_client, "RETRY_FOR_SECONDS", 0)
    wire.meddle = lambda number, deliver: httpx2.Response(502) if number < 5 else deliver()
    said = send("logs", "--watch")
    assert (said.count("Trying again"), said.count("watch limit reached"), Record.objects.count()) == (1, 1, 1)


def test_watching_sends_what_arrives_and_needs_no_store(cli, live_server):
    cli.write("logs/a.jsonl", call("a"))
    with cli.start("import", "logs", "--watch", "--to", live_server.url) as process:
        try:
            assert any("1 new call, 0 already known. Watching for more" in line for line in process.stderr)
            cli.write("logs/new/b.jsonl", call("b") + call("c")[:40])
            until(lambda: ImportedFile.objects.filter(finished=True).count() >= 2)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == ("", "")
            assert process.returncode == 0
        finally:
            process.kill()
    assert (report()["totals"]["calls"], report()["problems"]) == (2, [])
    assert not cli.home.exists()
