from hypothesis import given
from hypothesis import strategies as st

from tests.analysis.scripts import jumbled, play, scripts
from tests.builders import check, placeless


@given(scripts, st.randoms(use_true_random=True))
def test_any_order_and_any_repetition_give_the_same_report(script, random):
    records = play(script)
    assert placeless(check(jumbled(records, random))) == placeless(check(records))
