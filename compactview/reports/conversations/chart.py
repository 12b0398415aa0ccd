"""Draws what fills a conversation's context at each call, with the cost of each call below it.

A long series is a single path, since a marker or a bar for each of thousands of calls takes a browser seconds to draw.
The figure is plain JSON, since plotly's classes would double the time by checking and copying every point.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import ceil

from compactview.history.values import Json
from compactview.pricing.money import to_usd
from compactview.reports.charts import dollar_axis
from compactview.reports.conversations.layers import layers
from compactview.store.models import Call, Compaction, Conversation

# A chart has fewer pixels than this across. Of a longer conversation, it draws the calls that shape the curves.
MAX_CALLS = 800
# Up to this many calls each get a dot and a bar.
FEW_CALLS = 40
_COLUMNS = ("conversation", "number", "is_recorded", "context_tokens", "trigger", "cost", "lower_bound")


def context_per_call(conversation: Conversation, agent: str) -> Json:
    own = conversation.call_set.filter(agent=agent).order_by("step")
    every = list(own.only(*_COLUMNS, "context_parts", "sent", "reply"))
    attempts = conversation.compaction_set.only("conversation", "call", "kind", "outcome", "tokens_before")
    recorded = [call for call in every if call.is_recorded]
    calls = _most_telling(recorded)
    left_out = f" ({len(calls):,} of {len(recorded):,} drawn, with the peaks)" if len(calls) < len(recorded) else ""
    cost_axis = dollar_axis(to_usd(call.cost) for call in calls)
    return {
        "data": [
            *_context([call for call in calls if call.context_tokens], conversation.context_kinds),
            *_trigger(calls),
            *_compaction_markers(list(attempts.order_by("number")), {call.id: call.number for call in every}),
            *_cost(calls),
        ],
        "layout": {
            "meta": "Call",
            "hovermode": "x unified",
            "hoversubplots": "axis",
            # Each margin that plotly has to work out, for a legend or an axis, makes it draw everything again.
            "showlegend": False,
            "margin": {"l": 62, "b": 42, "autoexpand": False},
            "legend": {"traceorder": "reversed"},
            "xaxis": {"title": {"text": f"Call{left_out}"}, "anchor": "y2", "unifiedhovertitle": {"text": "Call %{x}"}}
            | ({"dtick": 1} if calls and calls[-1].number - calls[0].number < 20 else {}),
            "yaxis": {"title": {"text": "Tokens"}, "domain": [0.26, 1], "rangemode": "tozero"},
            "yaxis2": cost_axis | {"title": {"text": "Cost"}, "domain": [0, 0.19], "nticks": 3},
        },
    }


def _most_telling(calls: list[Call]) -> list[Call]:
    """Of each stretch of calls, keep those with the largest and the smallest context, and the dearest."""
    if len(calls) <= MAX_CALLS:
        return calls
    size, kept = ceil(3 * len(calls) / MAX_CALLS), {calls[0], calls[-1]}
    for start in range(0, len(calls), size):
        stretch = calls[start : start + size]
        by_context = sorted((call for call in stretch if call.context_tokens), key=lambda c: c.context_tokens or 0)
        kept.update(by_context[:1], by_context[-1:], [max(stretch, key=lambda call: call.cost or 0)])
    return sorted(kept, key=lambda call: call.number)


def _place(call: Call) -> str:
    """Return the anchor of the call's reply in the transcript, or else of the last message that it sent."""
    position = call.reply.last or call.sent.last
    return f"#m{position}" if position else call.get_absolute_url()


def _context(calls: Sequence[Call], kinds: Sequence[str]) -> Iterator[Json]:
    numbers = [call.number for call in calls]
    yield {
        "name": "Context",
        "meta": "context",
        "x": numbers,
        "y": [call.context_tokens for call in calls],
        "customdata": [_place(call) for call in calls],
        "mode": "lines+markers" if len(calls) <= FEW_CALLS else "lines",
        "marker": {"size": 4},
        "line": {"width": 1},
        "showlegend": False,
        "hovertemplate": "%{y:,} tokens",
    }
    series: dict[str, list[int]] = defaultdict(lambda: [0] * len(calls))
    for index, call in enumerate(calls):
        for kind, tokens in zip(kinds, call.context_parts, strict=False):
            series[kind][index] = tokens
    for layer in layers({kind: sum(sizes) for kind, sizes in series.items()}):
        yield {
            "name": layer.name,
            "meta": layer.colour,
            "x": numbers,
            "y": [sum(sizes) for sizes in zip(*(series[kind] for kind in layer.kinds), strict=True)],
            "stackgroup": "context",
            "mode": "none",
            "hovertemplate": "about %{y:,.2r}",
        }


def _trigger(calls: Sequence[Call]) -> Iterator[Json]:
    if any(call.trigger for call in calls):
        yield {
            "name": "Trigger",
            "meta": "unknown",
            "x": [call.number for call in calls],
            "y": [call.trigger for call in calls],
            "mode": "lines",
            "line": {"dash": "dot", "shape": "hv"},
            "hovertemplate": "%{y:,} tokens",
        }


def _compaction_markers(compactions: Sequence[Compaction], numbers: Mapping[str, int]) -> Iterator[Json]:
    attempts = [attempt for attempt in compactions if attempt.call_id in numbers and attempt.tokens_before]
    for name, colour, symbol, marked in (
        ("Compaction", "context", "diamond", [a for a in attempts if a.outcome == "ok" and a.kind != "context-edit"]),
        ("Context edit", "context", "circle-open", [a for a in attempts if a.kind == "context-edit"]),
        ("Failed compaction", "failed-summary", "x", [a for a in attempts if a.outcome in ("no-summary", "rejected")]),
    ):
        if marked:
            yield {
                "name": name,
                "meta": colour,
                "x": [numbers[attempt.call_id] for attempt in marked],
                "y": [attempt.tokens_before for attempt in marked],
                "customdata": [attempt.get_absolute_url() for attempt in marked],
                "mode": "markers",
                "marker": {"symbol": symbol, "size": 11},
                "hovertemplate": "%{y:,} tokens before",
            }


def _cost(calls: Sequence[Call]) -> Iterator[Json]:
    priced = [call for call in calls if call.cost is not None]
    if not priced:
        return
    costs = {call.number: to_usd(call.cost) for call in priced}
    common: Json = {"meta": "reply", "yaxis": "y2", "showlegend": False}
    series = common | {
        "name": "Cost",
        "x": list(costs),
        "y": list(costs.values()),
        "customdata": [_place(call) for call in priced],
        "hovertext": ["≥ $" if call.lower_bound else "$" for call in priced],
        "hovertemplate": "%{hovertext}%{y:,.4f}",
    }
    if len(calls) <= FEW_CALLS:
        yield series | {"type": "bar", "width": 0.7}
        return
    # The calls in between are another agent's, or have no price, so the filled shape must not span them.
    steps = dict(sorted(({number + side: 0.0 for number in costs for side in (-1, 1)} | costs).items())[1:-1])
    shape = {"x": list(steps), "y": list(steps.values()), "fill": "tozeroy", "line": {"shape": "hvh", "width": 1}}
    yield common | shape | {"mode": "lines", "hoverinfo": "skip"}
    yield series | {"mode": "lines", "line": {"width": 0}}
