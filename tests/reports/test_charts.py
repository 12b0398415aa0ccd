from collections import Counter
from datetime import date

from compactview.reports.charts import outcomes_by_day


def test_an_axis_of_many_months_names_the_year():
    def ticks(*days):
        return outcomes_by_day({day: Counter(ok=1) for day in days}, lambda *_: "/")["layout"]["xaxis"]["tickformat"]

    assert "%Y" in ticks(date(2025, 6, 1), date(2026, 6, 1))
    assert "%Y" not in ticks(date(2026, 5, 20), date(2026, 6, 1))


def test_a_single_day_stands_in_the_middle_of_a_week():
    chart = outcomes_by_day({date(2026, 6, 10): Counter(ok=1)}, lambda *_: "/")
    assert list(chart["layout"]["xaxis"]["autorangeoptions"]["include"]) == [
        "2026-06-06T12:00:00",
        "2026-06-13T12:00:00",
    ]
