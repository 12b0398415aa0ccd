from hypothesis import given
from hypothesis import strategies as st

from compactview.reports.costs.cents import CENT, Amount, split, split_table

AMOUNTS = st.just(0) | st.integers(-3 * CENT, 300 * CENT)


def test_three_thirds_of_a_dollar_make_a_dollar():
    assert list(map(str, split([333_333_333, 333_333_334, 333_333_333]))) == ["$0.33", "$0.34", "$0.33"]


def test_a_small_cost_never_reads_as_free():
    assert [str(Amount.of(nano)) for nano in (0, 1, -1, -123_456 * CENT)] == [
        "$0.00",
        "<$0.01",
        "−<$0.01",
        "−$1,234.56",
    ]


@given(st.lists(st.tuples(AMOUNTS, AMOUNTS, AMOUNTS, AMOUNTS), min_size=1, max_size=30))
def test_any_table_adds_up_and_no_cell_is_a_cent_off(rows):
    columns = list(zip(*rows, strict=True))
    cents = split_table(columns)
    assert list(map(sum, cents)) == [amount.cents for amount in split(list(map(sum, columns)))]
    assert sum(map(sum, cents)) == Amount.of(sum(map(sum, rows))).cents
    for rounded, exact in zip(cents, columns, strict=True):
        assert all(abs(cell * CENT - nano) < CENT for cell, nano in zip(rounded, exact, strict=True))
