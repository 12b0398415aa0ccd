import io
import json

import pytest

from compactview.sources.files.following import Position, resume
from compactview.sources.reader import Reader
from tests.cli.running import call


def read(data, position):
    file = io.BytesIO(data)
    reader = Reader(file, "log", start=resume(file, position, has_grown=True), end=len(data), growing=True)
    lines = [record.origin.line for record in reader]
    assert reader.problems == []
    return lines, reader.position(file)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_log_written_byte_by_byte_gives_each_call_once_at_its_line(ending):
    data = (call("a") + "\n" + call("b") + call("c")).replace("about", "über").replace("\n", ending).encode()
    found, position = [], Position()
    for end in range(len(data) + 1):
        lines, position = read(data[:end], position)
        found += lines
    assert found == [1, 3, 4]


@pytest.mark.parametrize(
    "data",
    [
        call().encode("utf-16"),
        f"[{call()}]".encode(),
        json.dumps(json.loads(call()), indent=2).encode(),
        b'{"role": "user", "content": "Hello"}\n',
    ],
)
def test_what_is_not_line_by_line_is_read_whole_again(data):
    lines, position = read(data, Position())
    assert (lines, position.offset) == ([1], 0)


def test_a_half_written_pretty_record_is_waited_for():
    assert read(json.dumps(json.loads(call()), indent=2).encode()[:200], Position()) == ([], Position())


def test_bytes_written_during_a_reading_are_left_for_the_next():
    reader = Reader(io.BytesIO((call("a") + call("b")).encode()), "log", end=len(call("a")))
    assert len(list(reader)) == 1
