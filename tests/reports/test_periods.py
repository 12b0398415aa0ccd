from datetime import date

import pytest

from compactview.reports.periods import Period


@pytest.mark.parametrize(
    ("since", "until", "before"),
    [
        ("2024-03-01", "2024-03-31", "February 2024"),
        ("2026-01-01", "2026-03-31", "Oct 2025 to Dec 2025"),
        ("2026-03-01", "2026-03-07", "22 Feb 2026 to 28 Feb 2026"),
        ("2026-03-01", "2026-03-01", "28 Feb 2026"),
    ],
)
def test_the_period_before_has_as_many_months_or_else_days(since, until, before):
    assert str(Period(date.fromisoformat(since), date.fromisoformat(until)).before()) == before
