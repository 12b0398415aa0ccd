"""Draws the size of a conversation's context at each call, with the cost of each call below it."""

from collections.abc import Iterator, Mapping, Sequence

import plotly.graph_objects as go

from compactview.history.values import Json
from compactview.pricing.money import to_usd
from compactview.reports.charts import dollar_axis, figure
from compactview.store.models import Call, Compaction


def context_per_call(calls: Sequence[Call], compactions: Sequence[Compaction]) -> Json:
    # Reversing the route for each of thousands of calls would take a third of the time.
    url_pattern = calls[0].get_absolute_url().replace(calls[0].id, "{}") if calls else ""
    numbers = {call.id: call.number for call in calls}
    return figure(
        [
            *_context_lines(calls, url_pattern),
            *_compaction_markers(compactions, numbers),
            *_cost_bars(calls, url_pattern),
        ],
        meta="Call",
        barmode="overlay",
        hovermode="closest",
        xaxis={"title": "Call", "anchor": "y2", "dtick": 1 if len(calls) < 20 else None},
        yaxis={"title": "Tokens", "domain": [0.36, 1], "rangemode": "tozero"},
        yaxis2=dollar_axis(to_usd(call.cost) for call in calls) | {"title": "Cost", "domain": [0, 0.26], "nticks": 3},
    )


def _context_lines(calls: Sequence[Call], url_pattern: str) -> Iterator[go.Scatter]:
    measured = [call for call in calls if call.context_tokens]
    yield go.Scatter(
        name="Context",
        meta="reply",
        x=[call.number for call in measured],
        y=[call.context_tokens for call in measured],
        customdata=[url_pattern.format(call.id) for call in measured],
        mode="lines+markers",
        marker={"size": 4},
        hovertemplate="%{y:,} tokens",
    )
    if any(call.trigger for call in calls):
        yield go.Scatter(
            name="Trigger",
            meta="unknown",
            x=[call.number for call in calls],
            y=[call.trigger for call in calls],
            mode="lines",
            line={"dash": "dot", "shape": "hv"},
            hovertemplate="%{y:,} tokens",
        )


def _compaction_markers(compactions: Sequence[Compaction], numbers: Mapping[str, int]) -> Iterator[go.Scatter]:
    attempts = [attempt for attempt in compactions if attempt.call_id in numbers and attempt.tokens_before]
    for name, colour, symbol, marked in (
        ("Compaction", "summary", "diamond", [a for a in attempts if a.outcome == "ok" and a.kind != "context-edit"]),
        ("Context edit", "summary", "circle-open", [a for a in attempts if a.kind == "context-edit"]),
        ("Failed compaction", "failed-summary", "x", [a for a in attempts if a.outcome in ("no-summary", "rejected")]),
    ):
        if marked:
            yield go.Scatter(
                name=name,
                meta=colour,
                x=[numbers[attempt.call_id] for attempt in marked],
                y=[attempt.tokens_before for attempt in marked],
                customdata=[attempt.get_absolute_url() for attempt in marked],
                mode="markers",
                marker={"symbol": symbol, "size": 12},
                hovertemplate="%{y:,} tokens before",
            )


def _cost_bars(calls: Sequence[Call], url_pattern: str) -> Iterator[go.Bar]:
    priced = [call for call in calls if call.is_recorded and call.cost is not None]
    for name, colour, summarises in (("Cost", "reply", False), ("Cost of a summary", "summary", True)):
        if drawn := [call for call in priced if call.summarises == summarises]:
            yield go.Bar(
                name=name,
                meta=colour,
                x=[call.number for call in drawn],
                y=[to_usd(call.cost) for call in drawn],
                customdata=[url_pattern.format(call.id) for call in drawn],
                yaxis="y2",
                width=0.7,
                showlegend=False,
                hovertemplate="$%{y:,.4f}",
            )
