"""Figures for plotly.js. A trace's `meta` names its colour token, which the page resolves for light or dark."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from math import floor, log10
from typing import Any

import plotly.graph_objects as go

from compactview.history.values import Json
from compactview.pricing.money import NANO, to_usd
from compactview.reports.outcomes import OUTCOME_NAMES
from compactview.store.models import Call, Compaction

DayLink = Callable[[date, str], str]
_DAY_MS = 86_400_000
_RECENT = timedelta(weeks=5)


def figure(traces: Sequence[Any], **layout: Any) -> Json:
    """Not through `go.Figure`, which would check and copy every point again, and add 7 kB of default theme."""
    drawn = go.Layout(template={}, **layout).to_plotly_json()
    return {"data": [trace.to_plotly_json() for trace in traces], "layout": drawn}


def dollar_axis(amounts: Iterable[float | None], *, from_zero: bool = True) -> Json:
    """Whole dollars or cents, with more digits only where the ticks could not be told apart."""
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
    values: Mapping[date, Counter[str]], names: Mapping[str, str], link: DayLink, unit: int, shown: str, axis: Json
) -> Json:
    days = sorted(values)
    bars = [
        go.Bar(
            name=name,
            meta=key,
            x=[day.isoformat() for day in days],
            y=[values[day][key] / unit for day in days],
            customdata=[link(day, key) for day in days],
            width=0.8 * _DAY_MS,
            hovertemplate=shown,
        )
        for key, name in names.items()
        if any(values[day][key] for day in days)
    ]
    span = (days[-1] - days[0]).days if days else 0
    ticks = {"tickformat": "%-d %b<br>%Y" if span > 60 else "%-d %b", "dtick": _DAY_MS if span < 8 else None}
    xaxis = {"type": "date", "hoverformat": "%a %-d %b %Y", **ticks}
    return figure(bars, barmode="stack", hovermode="x unified", meta="Day", xaxis=xaxis, yaxis=axis)


def context_per_call(calls: Sequence[Call], compactions: Sequence[Compaction]) -> Json:
    """The sawtooth, with each call's cost below it."""
    by_id = {call.id: call for call in calls}
    # Reversing the route for each of thousands of calls would take a third of the time.
    address = calls[0].get_absolute_url().replace(calls[0].id, "{}") if calls else ""
    measured = [call for call in calls if call.context_tokens]
    traces = [
        go.Scatter(
            name="Context",
            meta="reply",
            x=[call.number for call in measured],
            y=[call.context_tokens for call in measured],
            customdata=[address.format(call.id) for call in measured],
            mode="lines+markers",
            marker={"size": 4},
            hovertemplate="%{y:,} tokens",
        )
    ]
    if any(call.trigger for call in calls):
        traces.append(
            go.Scatter(
                name="Trigger",
                meta="unknown",
                x=[call.number for call in calls],
                y=[call.trigger for call in calls],
                mode="lines",
                line={"dash": "dot", "shape": "hv"},
                hovertemplate="%{y:,} tokens",
            )
        )
    attempts = [attempt for attempt in compactions if attempt.call_id in by_id]
    for name, colour, symbol, marked in (
        ("Compaction", "summary", "diamond", [a for a in attempts if a.outcome == "ok" and a.kind != "context-edit"]),
        ("Context edit", "summary", "circle-open", [a for a in attempts if a.kind == "context-edit"]),
        ("Failed compaction", "failed-summary", "x", [a for a in attempts if a.outcome in ("no-summary", "rejected")]),
    ):
        if marked := [attempt for attempt in marked if attempt.tokens_before]:
            traces.append(
                go.Scatter(
                    name=name,
                    meta=colour,
                    x=[by_id[attempt.call_id].number for attempt in marked],
                    y=[attempt.tokens_before for attempt in marked],
                    customdata=[attempt.get_absolute_url() for attempt in marked],
                    mode="markers",
                    marker={"symbol": symbol, "size": 12},
                    hovertemplate="%{y:,} tokens before",
                )
            )
    for name, colour, summarises in (("Cost", "reply", False), ("Cost of a summary", "summary", True)):
        if priced := [
            call for call in calls if call.is_recorded and call.cost is not None and call.summarises == summarises
        ]:
            traces.append(
                go.Bar(
                    name=name,
                    meta=colour,
                    x=[call.number for call in priced],
                    y=[to_usd(call.cost) for call in priced],
                    customdata=[address.format(call.id) for call in priced],
                    yaxis="y2",
                    width=0.7,
                    showlegend=False,
                    hovertemplate="$%{y:,.4f}",
                )
            )
    return figure(
        traces,
        meta="Call",
        barmode="overlay",
        hovermode="closest",
        xaxis={"title": "Call", "anchor": "y2", "dtick": 1 if len(calls) < 20 else None},
        yaxis={"title": "Tokens", "domain": [0.36, 1], "rangemode": "tozero"},
        yaxis2=dollar_axis(to_usd(call.cost) for call in calls) | {"title": "Cost", "domain": [0, 0.26], "nticks": 3},
    )
