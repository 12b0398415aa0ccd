"""What relays, gateways and recorders do to a log, and the other shapes in which one arrives."""

import gzip
import io
import json
import zipfile

import brotli
import pytest
import yaml
import zstandard

from compactview.sources import zip_archives
from compactview.sources.calls import CallReader
from compactview.sources.reader import Reader
from tests import transcripts
from tests.builders import Client, check, compaction, log, store, usage
from tests.sources.logs import EVENTS, LINE, RESPONSE, call, calls, problem, read, sse, wrapped
from tests.transcripts import Session


def relayed(session, sizes, **options):
    for number, size in enumerate(sizes):
        session.turn(f"Question {number} of {session.fields['sessionId']}", id="relay", used=usage(size), **options)
    return session


@pytest.mark.parametrize(
    ("sizes", "stop_reason"), [([10, 20, 30], "end_turn"), ([10, 20, 30], None), ([9] * 3, "end_turn")]
)
def test_replies_with_one_id_are_separate_calls(sizes, stop_reason):
    totals = check(relayed(Session(), sizes, stop_reason=stop_reason).lines)["totals"]
    assert (totals["calls"], totals["tokens"]["input"]) == (3, sum(sizes))


def test_the_blocks_of_a_relayed_reply_stay_together():
    session = Session()
    session.say("Read both.")
    for tool in ("a", "b"):
        session.call_tool(tool, id="relay")
        session.result(tool)
    session.reply("Both are read.", id="relay", used=usage(2000))
    assert [len(each.reply.blocks) for each in transcripts.calls(session.lines)] == [2, 1]


def test_a_repeated_id_that_arrives_later_gives_the_same_calls():
    lines = relayed(Session(), [10, 20]).lines
    reader = CallReader()
    reader.add(transcripts.read(lines[:2]))
    changes = reader.add(transcripts.read(lines))
    assert [each.name for each in changes.calls] == [each.name for each in transcripts.calls(lines)]


@pytest.mark.parametrize("turns", [1, 2])
def test_sessions_behind_one_relay_stay_apart(turns):
    lines = [line for _ in range(2) for line in relayed(Session(), [10, 20][:turns]).lines]
    assert [each["calls"] for each in check(lines)["conversations"]] == [turns, turns]


@pytest.mark.parametrize("with_requests", [True, False])
def test_logged_replies_with_one_id_are_separate_calls_and_their_copies_are_not(with_requests):
    client = Client()
    for _ in range(3):
        record = client.send([{"role": "user", "content": "Try again."}])
        record["response"]["id"] = "relay"
        if not with_requests:
            del record["request"]
    assert check(client.records * 2)["totals"]["calls"] == 3


@pytest.mark.parametrize(("used", "cost"), [(usage(0, 0), None), (usage(0, 100), 0.0015), (usage(1000, 0), 0.003)])
def test_a_zeroed_count_is_a_lower_bound(used, cost):
    client, session = Client(), Session()
    client.turn(used=used)
    session.turn("Hello", used=used)
    for records in (client.records, session.lines):
        totals = check(records)["totals"]
        assert (totals["lower_bound_calls"], totals["cost_usd"]) == (1, cost)


@pytest.mark.django_db
@pytest.mark.parametrize("compact", [Client.compact, Client.threshold])
def test_a_summary_without_its_iteration_has_an_unknown_cost(compact):
    client = Client().talk(2)
    compact(client)
    del client.records[-1]["response"]["usage"]["iterations"]
    totals = check(client.records)["totals"]
    assert compaction(client.records)["cost_usd"] is None
    assert (totals["unrecorded_summaries"], totals["lower_bound_calls"]) == (1, 1)
    assert store(client.records)["totals"] == totals


@pytest.mark.parametrize("body", [{"detail": "compaction: no"}, [{"error": {"message": "compaction: no"}}]])
def test_an_error_in_a_gateways_own_shape_keeps_its_words(body):
    assert "compaction: no" in call({"response": body, "status": 400}).error.message


def test_batch_results_are_calls_at_the_batch_price():
    error = {"type": "errored", "error": {"type": "error", "error": {"type": "invalid_request_error", "message": "No"}}}
    results = [{"type": "expired"}, {"type": "succeeded", "message": RESPONSE}, error, error, {"type": "canceled"}]
    totals = check([{"custom_id": str(n), "result": result} for n, result in enumerate(results)])["totals"]
    assert (totals["calls"], totals["cost_usd"], totals["calls_without_usage"]) == (3, 0.000074, 0)


@pytest.mark.parametrize("opening", ["id: 7\n", "retry: 3000\n\n", "id:7\r\nretry:10\r\n"])
def test_a_stream_may_have_id_and_retry_lines(opening):
    stream = "".join(opening + sse([event]) for event in EVENTS)
    assert call(stream).reply.text == call({"response": stream}).reply.text == "Hello there"


def test_an_incomplete_block_is_left_out_and_its_index_is_used_again():
    cut = [*EVENTS[1:3], {"type": "content_block_stop", "index": 0, "incomplete": True}]
    assert call(sse([EVENTS[0], *cut, *EVENTS[4:]])).reply.blocks == []
    assert call(sse([EVENTS[0], *cut, *EVENTS[1:]])).reply.text == "Hello there"


@pytest.mark.parametrize("compress", [zstandard.compress, brotli.compress])
@pytest.mark.parametrize("body", [json.dumps(RESPONSE), sse(EVENTS)], ids=["json", "stream"])
def test_a_cassette_may_have_a_compressed_body(compress, body):
    cassette = yaml.safe_dump({"interactions": [wrapped(response={"string": compress(body.encode())})]})
    assert call(cassette).reply.text == "Hello there"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def projects_folder():
    session = Session().talk(2)
    agent = session.subagent("a1")
    agent.fields["cwd"] = "/home/dev/shop/docs"
    files = {"agent-a1.jsonl": log(agent.talk(1).lines), "s.jsonl.gz": gzip.compress(log(session.lines))}
    files |= {"notes.md": "Not a log", "._s.jsonl": "{"}
    return zipped({f".claude/projects/shop/{name}": content for name, content in files.items()})


def test_a_zip_archive_is_read_like_a_folder():
    found = calls(projects_folder())
    assert [(each.project, each.origin.file.rpartition("/")[2]) for each in found] == [
        ("shop", "s.jsonl.gz"),
        ("shop", "s.jsonl.gz"),
        ("shop", "agent-a1.jsonl"),
    ]


def test_a_zip_archive_is_imported_once_from_a_path(command, tmp_path):
    (path := tmp_path / "projects.zip").write_bytes(projects_folder())
    for _ in range(2):
        command("import", str(path))
    assert command.json("report")["totals"]["calls"] == 3


@pytest.mark.django_db
def test_a_zip_archive_can_be_uploaded(client):
    file = io.BytesIO(projects_folder())
    file.name = "projects.zip"
    assert client.post("/imports/upload/", {"files": file}).status_code < 400
    assert store([])["totals"]["calls"] == 3


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"a.jsonl": LINE})[:-30], "damaged or cut short"),
        (zipped({"a.jsonl": LINE}, zipfile.ZIP_STORED).replace(b"Hello", b"Jello"), "a.jsonl is damaged"),
        (zipped({"a.jsonl": LINE}, zipfile.ZIP_BZIP2), "another method"),
        (zipped({"a.zip": zipped({"a.jsonl": LINE})}), "within the archive"),
        (zipped({"notes.md": "Hello"}), "not a log"),
        (zipped({"a.jsonl": LINE + " " * 10**6}), "200 times"),
        (zipped({"a.jsonl.gz": gzip.compress((LINE + " " * 10**6).encode())}), "200 times"),
        (zipped({f"{n}.jsonl": LINE for n in range(3)}), "at most 2 files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_zip_archive_that_cannot_be_read_says_why(monkeypatch, data, cause):
    monkeypatch.setattr(zip_archives, "MAX_RECORD", 1000)
    monkeypatch.setattr(zip_archives, "MAX_ZIP_MEMBERS", 2)
    assert cause in problem(data)


def test_a_bad_line_in_a_zip_archive_is_reported_with_its_file():
    records, reader = read(zipped({"logs/a.jsonl": f"{LINE}{{broken\n"}))
    assert len(records) == 1
    assert "logs/a.jsonl:2" in reader.problems[0].message


def test_a_zip_archive_in_a_pipe_is_refused():
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    reader = Reader(Pipe(projects_folder()), "standard input")
    assert list(reader) == []
    assert "give its path" in reader.problems[0].message
