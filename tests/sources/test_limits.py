import gzip

from compactview.sources import reader, reading
from compactview.sources.files import json_values, streams
from compactview.sources.messages_api import cassette, wrappers
from compactview.sources.messages_api import format as messages_api
from tests.sources.logs import EVENTS, LINE, RECORD, problem, read, sse
from tests.sources.test_formats import WHOLE_CALLS


def test_a_line_over_the_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(json_values, "MAX_RECORD", 1000)
    records, log = read(LINE + LINE.replace("brief", "x" * 5000) + LINE)
    assert [record.origin.line for record in records] == [1, 3]
    assert [(found.line, "larger than the limit" in found.message) for found in log.problems] == [(2, True)]


def test_a_pretty_printed_record_over_the_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(json_values, "MAX_RECORD", 1000)
    records, log = read('{\n  "messages": [\n' + "    {},\n" * 500 + "    {}]\n}\n" + LINE)
    assert len(records) == 1
    assert ["larger than the limit" in found.message for found in log.problems] == [True]


def test_a_stream_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(messages_api, "MAX_RECORD", 100)
    assert "an event stream may hold at most" in problem(sse(EVENTS))


def test_a_compressed_body_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(wrappers, "MAX_RECORD", 100)
    assert "a compressed body expands" in problem(WHOLE_CALLS["vcrpy gzipped body"])


def test_a_file_that_expands_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(streams, "MAX_RECORD", 0)
    assert "times its size" in problem(gzip.compress(b" " * 2_000_000))


def test_a_cassette_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(cassette, "MAX_CASSETTE", 100)
    assert "a cassette may hold at most" in problem(WHOLE_CALLS["vcrpy"])


def test_yaml_aliases_are_measured_without_being_expanded():
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))
    assert "aliases expand" in problem(f"a0: &a0 text\n{levels}interactions: *a12")
    assert "aliases expand" in problem("interactions: &loop [*loop]")


def test_deep_yaml_is_refused():
    assert "nested more than" in problem("interactions: " + "[" * 300 + "]" * 300)


def test_reading_stops_when_a_file_opens_with_too_much_noise(monkeypatch):
    monkeypatch.setattr(reader, "MAX_NOISE_LINES", 3)
    assert problem("noise\n" * 3 + LINE) == reader.not_a_log()
    assert len(read(LINE + "noise\n" * 5 + LINE)[0]) == 2


def test_problems_past_the_limit_are_counted(monkeypatch):
    monkeypatch.setattr(reading, "MAX_PROBLEMS_PER_FILE", 2)
    problems = read(LINE + "noise\n" * 5)[1].problems
    assert [found.line for found in problems] == [2, 3, None]
    assert problems[-1].message == "3 more lines could not be read"


def test_brackets_in_text_are_not_nesting():
    assert len(read(RECORD | {"note": "[" * 1000})[0]) == 1
