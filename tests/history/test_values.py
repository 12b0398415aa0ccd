import pytest

from compactview.history.text import clean, one_line
from compactview.history.usage import Usage
from compactview.history.values import as_count, digest


def test_a_digest_depends_on_where_its_parts_end():
    assert digest("ab", "c") == digest(b"ab", b"c") != digest("a", "bc")


@pytest.mark.parametrize("value", [True, -1, "3", float("nan"), float("inf"), 10**10, None])
def test_implausible_counts_are_unknown(value):
    assert as_count(value) is None


def test_text_loses_terminal_codes_and_marks_what_cannot_be_shown():
    assert clean("\x1b[31mred\x1b[0m\r\n\0\ud800\u202e") == "red\n\ufffd\ufffd\ufffd"
    assert one_line("one\n two three", 8) == "one two…"


def test_the_context_size_is_that_of_the_last_reply():
    steps = [{"input_tokens": 5}, {"input_tokens": 7, "cache_read_input_tokens": 2}, {"type": "compaction"}]
    assert Usage.parse({"input_tokens": 12, "iterations": steps}).last_reply.prompt == 9
