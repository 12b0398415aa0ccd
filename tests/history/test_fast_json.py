import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compactview.history import fast_json
from compactview.history.values import MAX_NESTING, TooDeep

TEXTS = st.text(st.characters() | st.characters(categories=["Cs"], max_codepoint=0xDBFF))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda values: st.lists(values) | st.dictionaries(TEXTS, values),
)


@given(VALUES)
def test_any_value_comes_back_as_it_was(value):
    assert ascii(fast_json.loads(fast_json.dumps(value))) == ascii(value)
    assert ascii(json.loads(fast_json.dumps(value))) == ascii(value)


@pytest.mark.parametrize(
    "text", ["-0", "-0.0", "1E5", "1e-400", "9" * 40, '"\\ud83d\\ude00"', '"\\u0000"', '{"a": 1, "b": 2, "a": 3}']
)
def test_odd_spellings_are_read_as_the_standard_library_reads_them(text):
    assert ascii(fast_json.strict_value(text)) == ascii(json.loads(text))


@pytest.mark.parametrize("text", ["NaN", "1e999", '"\\ud800"', '"\udc80"', "{} {}", "9" * 5000, "[" * 100_000], ids=len)
def test_the_rest_is_left_to_the_standard_library(text):
    assert fast_json.strict_value(text) is None


@pytest.mark.parametrize("depth", [MAX_NESTING + 1, 100_000])
def test_a_value_that_is_too_deep_is_refused(depth):
    value = []
    for _ in range(depth):
        value = [value]
    with pytest.raises(TooDeep):
        fast_json.dumps(value)
