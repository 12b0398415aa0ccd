"""Draws what fills a conversation's context at each call, with the cost of each call below it.

A long series is a single path, since a marker or a bar for each of thousands of calls takes a browser seconds to draw.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import ceil

import plotly.graph_objects as go

from compactview.history.values import Json
from compactview.pricing.money import to_usd
from compactview.reports.charts import dollar_axis, figure
from compactview.reports.conversations.layers import layers
from compactview.store.models import Call, Compaction, Conversation

# A chart has no more pixels than this across. Of a longer conversation, it draws the calls that shape the curves.
MAX_CALLS = 800
# Up to this many calls each get a dot and a bar.
FEW_CALLS = 40
_COLUMNS = (
    "conversation",
    "number",
    "is_recorded",
    "context_tokens",
    "context_parts",
    "trigger",
    "cost",
    "sent",
    "reply",
)


def context_per_call(conversation: Conversation, agent: str) -> Json:
    every = list(conversation.call_set.filter(agent=agent).order_by("step").only(*_COLUMNS))
    attempts = conversation.compaction_set.only("conversation", "call", "kind", "outcome", "tokens_before")
    recorded = [call for call in every if call.is_recorded]
    calls = _most_telling(recorded)
    title = (
        "Call" if len(calls) == len(recorded) else f"Call ({len(calls):,} of {len(recorded):,} drawn, with all peaks)"
    )
    return figure(
        [
            *_context([call for call in calls if call.context_tokens], conversation.context_kinds),
            *_trigger(calls),
            *_compaction_markers(list(attempts.order_by("number")), {call.id: call.number for call in every}),
            *_cost(calls),
        ],
        meta="Call",
        hovermode="x unified",
        hoversubplots="axis",
        legend={"traceorder": "reversed"},
        xaxis={"title": title, "anchor": "y2", "dtick": 1 if len(calls) < 20 else None, "hoverformat": ",d"},
        yaxis={"title": "Tokens", "domain": [0.26, 1], "rangemode": "tozero", "hoverformat": ",d"},
        yaxis2=dollar_axis(to_usd(call.cost) for call in calls) | {"title": "Cost", "domain": [0, 0.19], "nticks": 3},
    )


def _most_telling(calls: list[Call]) -> list[Call]:
    """Of each stretch of calls, keep those with the largest and the smallest context, and the dearest."""
    if len(calls) <= MAX_CALLS:
        return calls
    size, kept = ceil(3 * len(calls) / MAX_CALLS), {calls[0], calls[-1]}
    for start in range(0, len(calls), size):
        stretch = calls[start : start + size]
        by_context = sorted((call for call in stretch if call.context_tokens), key=lambda c: c.context_tokens or 0)
        kept.update(by_context[:1], by_context[-1:], [max(stretch, key=lambda call: call.cost or 0)])
    return [call for call in calls if call in kept]


def _place(call: Call) -> str:
    """Return the anchor of the call's reply in the transcript, or else of the last message that it sent."""
    position = next(iter(call.reply), None) or call.sent.last
    return f"#m{position}" if position else call.get_absolute_url()


def _context(calls: Sequence[Call], kinds: Sequence[str]) -> Iterator[go.Scatter]:
    numbers = [call.number for call in calls]
    yield go.Scatter(
        name="Context",
        meta="context",
        x=numbers,
        y=[call.context_tokens for call in calls],
        customdata=[_place(call) for call in calls],
        mode="lines+markers" if len(calls) <= FEW_CALLS else "lines",
        marker={"size": 4},
        line={"width": 1},
        showlegend=False,
        hovertemplate="%{y:,} tokens",
    )
    parts = [dict(zip(kinds, call.context_parts, strict=False)) for call in calls]
    sizes = Counter[str]()
    for by_kind in parts:
        sizes.update(by_kind)
    for layer in layers(sizes):
        yield go.Scatter(
            name=layer.name,
            meta=layer.colour,
            x=numbers,
            y=[layer.tokens(by_kind) for by_kind in parts],
            stackgroup="context",
            mode="none",
            hovertemplate="about %{y:,.2r}",
        )


def _trigger(calls: Sequence[Call]) -> Iterator[go.Scatter]:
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
        ("Compaction", "context", "diamond", [a for a in attempts if a.outcome == "ok" and a.kind != "context-edit"]),
        ("Context edit", "context", "circle-open", [a for a in attempts if a.kind == "context-edit"]),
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
                marker={"symbol": symbol, "size": 11},
                hovertemplate="%{y:,} tokens before",
            )


def _cost(calls: Sequence[Call]) -> Iterator[go.Scatter | go.Bar]:
    if not any(call.cost is not None for call in calls):
        return
    series = {
        "name": "Cost",
        "meta": "reply",
        "x": [call.number for call in calls],
        "y": [to_usd(call.cost) for call in calls],
        "customdata": [_place(call) for call in calls],
        "yaxis": "y2",
        "showlegend": False,
        "hovertemplate": "$%{y:,.4f}",
    }
    if len(calls) <= FEW_CALLS:
        yield go.Bar(**series, width=0.7)
    else:
        # The calls in between are another agent's, or have no price, so the filled shape must not span them.
        costs = {call.number: to_usd(call.cost) or 0 for call in calls}
        outline = sorted(({number + side: 0 for number in costs for side in (-1, 1)} | costs).items())[1:-1]
        shape = {"x": [x for x, _ in outline], "y": [y for _, y in outline], "line": {"shape": "hvh", "width": 1}}
        yield go.Scatter(
            **shape, meta="reply", yaxis="y2", fill="tozeroy", showlegend=False, hoverinfo="skip", mode="lines"
        )
        yield go.Scatter(**series, mode="lines", line={"width": 0})
