"""Builds the plotly.js figures that several pages share.

A trace's `meta` names a colour token, which the page resolves for the light or the dark theme.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from math import floor, log10
from typing import Any

import plotly.graph_objects as go

from compactview.history.values import Json
from compactview.pricing.money import NANO, to_usd
from compactview.reports.compactions.outcomes import OUTCOME_NAMES

DayLink = Callable[[date, str], str]
_DAY_MS = 86_400_000
_FEWEST_DAYS = 7
_RECENT = timedelta(weeks=5)


def figure(traces: Sequence[Any], **layout: Any) -> Json:
    """Return a figure as JSON. `go.Figure` is avoided because it validates every point again and adds a 7 kB theme."""
    drawn = go.Layout(template={}, **layout).to_plotly_json()
    return {"data": [trace.to_plotly_json() for trace in traces], "layout": drawn}


def dollar_axis(amounts: Iterable[float | None], *, from_zero: bool = True) -> Json:
    """Return an axis in whole dollars or cents, with more digits only if its ticks would otherwise look the same."""
    known = [amount for amount in amounts if amount is not None] + [0.0] * from_zero
    span = max(known, default=0) - min(known, default=0)
    digits = 0 if span >= 10 else max(2, 1 - floor(log10(span or 1)))
    return {"title": "US dollars", "tickformat": f"$,.{digits}f", "rangemode": "tozero" if from_zero else "normal"}


def spend_by_day(
    sums: Mapping[date | None, Sequence[int]], names: Mapping[str, str], link: DayLink, *, recent: bool = False
) -> Json:
    """With `recent`, only the weeks up to the last day that has spend."""
    spent = {day: Counter(dict(zip(names, parts, strict=True))) for day, parts in sums.items() if day and any(parts)}
    last = max(spent, default=date.min)
    days = {day: parts for day, parts in spent.items() if not recent or last - day < _RECENT}
    axis = dollar_axis(to_usd(parts.total()) for parts in days.values())
    return _daily_bars(days, names, link, NANO, "$%{y:,.4f}", axis)


def outcomes_by_day(days: Mapping[date, Counter[str]], link: DayLink) -> Json:
    most = max((counts.total() for counts in days.values()), default=0)
    return _daily_bars(days, OUTCOME_NAMES, link, 1, "%{y}", {"title": "Attempts", "dtick": 1 if most < 6 else None})


def _daily_bars(
    values: Mapping[date, Counter[str]],
    names: Mapping[str, str],
    link: DayLink,
    unit: int,
    hover_format: str,
    axis: Json,
) -> Json:
    """Draw a stacked bar for each day. `names` labels the series, and values are divided by `unit`."""
    days = sorted(values)
    bars = [
        go.Bar(
            name=name,
            meta=key,
            x=[day.isoformat() for day in days],
            y=[values[day][key] / unit for day in days],
            customdata=[link(day, key) for day in days],
            width=0.8 * _DAY_MS,
            hovertemplate=hover_format,
        )
        for key, name in names.items()
        if any(values[day][key] for day in days)
    ]
    span = (days[-1] - days[0]).days if days else 0
    ticks = {"tickformat": "%-d %b<br>%Y" if span > 60 else "%-d %b", "dtick": _DAY_MS if span < 8 else None}
    xaxis: Json = {"type": "date", "hoverformat": "%a %-d %b %Y", **ticks}
    if days and span < _FEWEST_DAYS:
        # Otherwise a single day's bar would fill the whole chart.
        middle = datetime.combine(days[0], time()) + timedelta(days=span / 2)
        ends = [middle + timedelta(days=side * _FEWEST_DAYS / 2) for side in (-1, 1)]
        xaxis["autorangeoptions"] = {"include": [end.isoformat() for end in ends]}
    return figure(bars, barmode="stack", hovermode="x unified", meta="Day", xaxis=xaxis, yaxis=axis)
