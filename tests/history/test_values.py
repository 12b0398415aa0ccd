import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compactview.history.text import clean, one_line
from compactview.history.usage import Usage
from compactview.history.values import MAX_NESTING, TooDeep, as_count, decode, decode_strict, digest, encode_fast

TEXTS = st.text(st.characters() | st.characters(categories=["Cs"], max_codepoint=0xDBFF))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda values: st.lists(values) | st.dictionaries(TEXTS, values),
)


@given(VALUES)
def test_any_value_comes_back_as_it_was(value):
    assert ascii(decode(encode_fast(value))) == ascii(value)
    assert ascii(json.loads(encode_fast(value))) == ascii(value)


@pytest.mark.parametrize(
    "text", ["-0", "-0.0", "1E5", "1e-400", "9" * 40, '"\\ud83d\\ude00"', '"\\u0000"', '{"a": 1, "b": 2, "a": 3}']
)
def test_odd_spellings_are_read_as_the_standard_library_reads_them(text):
    assert ascii(decode_strict(text)) == ascii(json.loads(text))


@pytest.mark.parametrize("text", ["NaN", "1e999", '"\\ud800"', '"\udc80"', "{} {}", "9" * 5000, "[" * 100_000], ids=len)
def test_the_rest_is_left_to_the_standard_library(text):
    assert decode_strict(text) is None


@pytest.mark.parametrize("depth", [MAX_NESTING + 1, 100_000])
def test_a_value_that_is_too_deep_is_refused(depth):
    value = []
    for _ in range(depth):
        value = [value]
    with pytest.raises(TooDeep):
        encode_fast(value)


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
