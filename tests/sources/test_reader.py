import gzip
import json
import random

import pytest

from compactview.sources.exports import export
from compactview.sources.reader import not_a_log
from tests.sources.logs import EVENTS, LINE, RECORD, RESPONSE, call, problem, read, sse


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (LINE[:40], "cut short"),
        ('{"request": ', "cut short"),
        ("{'request': 1}", "not valid JSON"),
        ("Traceback (most recent call last):", "not a JSON record"),
        (LINE.strip().encode("latin-1"), "not UTF-8"),
        ('{"n": ' + "9" * 5000 + "}", "too many digits"),
        ('{"request": ' + "[" * 100_000, "nested more than"),
        ('{"messages": [], "x": ' + "[" * 201 + "]" * 201 + "}", "nested more than"),
        ({"level": "info"}, "neither a request nor a response"),
        ({"request": {"url": "/v1/messages"}}, "body was recorded"),
        ({"request": {"model": "m"}}, "no list of messages"),
        ({"request": "{oops"}, "a body is not valid JSON"),
        ({"messages": ["hi"]}, "not an object"),
        ({"messages": [{"content": "hi"}]}, "message 1 has no role"),
        ({"messages": [{"role": "user", "content": 1}]}, "neither text nor a list"),
        ({"response": {"ok": True}}, "neither a message"),
        (RECORD | {"response": "Message(id='msg_1')"}, "neither a message"),
        (RECORD | {"response": "data: {oops\n\n" + sse(EVENTS)}, "middle of the stream"),
        (RECORD | {"response": {"body": {"base64_string": "//79"}}}, "neither UTF-8 text nor gzip"),
        (RECORD | {"started_at": "01/02/2026"}, "'01/02/2026' is neither ISO 8601"),
        (RECORD | {"user": {"id": 1}}, "user is not a string"),
        (RESPONSE | {"content": 1}, "not a list of blocks"),
        (RESPONSE | {"usage": {"input_tokens": -1}}, "input_tokens is not a count"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_line_costs_only_itself(bad, cause):
    bad = json.dumps(bad) if isinstance(bad, dict) else bad
    records, reader = read(LINE.encode() + (bad if isinstance(bad, bytes) else bad.encode()) + b"\n" + LINE.encode())
    assert [record.origin.line for record in records] == [1, 3]
    (found,) = reader.problems
    assert found[:2] == ("log", 2)
    assert cause in found.message


def test_an_indented_record_after_a_bad_line_is_read():
    assert len(read(f"{{oops}}\n  {LINE}")[0]) == 1


def test_a_broken_pretty_printed_record_costs_only_itself():
    records, reader = read(json.dumps([RECORD] * 3, indent=2).replace('"Be brief."', "oops", 1))
    assert (len(records), [found.line for found in reader.problems]) == (2, [2])


@pytest.mark.parametrize("data", ["", "Dear diary\n", "a,b\n1,2\n", {"name": "package"}, b"\x89PNG\r\n\x1a\n\xff"])
def test_a_file_that_is_no_log_is_told_what_is_accepted(data):
    assert problem(data) == not_a_log()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("interactions:\n- [", "not valid YAML"),
        ("interactions: !!bool maybe", "not valid YAML"),
        ("interactions: !!python/name:os.getcwd", "not valid YAML"),
        ("interactions:\n- request: {body: {messages: []}, string: !!binary aGk=}", "binary data"),
        (LINE.encode("utf-16")[:-1], "cannot be decoded"),
        ({export.MARKER: 2}, "newer compactview"),
        ({export.MARKER: None}, "export is damaged"),
    ],
)
def test_an_unreadable_file_names_the_cause(data, cause):
    assert cause in problem(data)


def test_a_cut_gzip_file_gives_what_came_before_the_cut():
    records, reader = read(gzip.compress(LINE.encode() * 3)[:-8])
    assert len(records) == 3
    assert "damaged or cut short" in reader.problems[-1].message


@pytest.mark.parametrize(("given", "duration"), [(20, 20), ("20.5", 20), ("n/a", None), ("NaN", None)])
def test_a_duration_may_be_text(given, duration):
    assert call(RECORD | {"duration_ms": given}).duration_ms == duration


@pytest.mark.parametrize("name", ["input_tokens", "output_tokens"])
def test_usage_that_lacks_a_figure_is_a_lower_bound(name):
    assert not call(RESPONSE | {"usage": RESPONSE["usage"] | {name: None}}).usage.final


@pytest.mark.parametrize("start", [b"\x89PNG\r\n\x1a\n", b"%PDF-1.7\n", b"\0\0\0\x18ftypmp42", b"int main()\n{\n"])
def test_a_picture_or_a_program_is_one_problem_though_some_lines_open_with_a_brace(start):
    assert problem(start + random.Random(1).randbytes(20_000) + b'\n{"\xff\n') == not_a_log()
