from hypothesis import given
from hypothesis import strategies as st

from compactview.analysis.timeline.positions import Positions

positions = st.lists(st.integers(1, 12))


@given(positions, positions)
def test_without_gives_the_same_runs_as_filtering_one_by_one(given_, removed):
    expected = Positions.of(position for position in given_ if position not in removed)
    assert Positions.of(given_).without(Positions.of(removed)) == expected
