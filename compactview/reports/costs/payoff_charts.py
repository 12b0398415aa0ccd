"""The charts of how one summary paid off, and of what other triggers and tails would have cost."""

import plotly.graph_objects as go

from compactview.history.values import Json
from compactview.pricing.money import to_usd
from compactview.reports.charts import dollar_axis, figure
from compactview.reports.costs.what_if import TAILS, WhatIf
from compactview.store.models import Payoff

_TAIL_STYLES = (("summary", "solid"), ("reply", "dash"), ("unknown", "dashdot"), ("reply", "dot"))


def payoff_curve(payoff: Payoff) -> Json:
    nets = {0: -payoff.summary_cost - payoff.rebuild_cost, **dict(payoff.curve)}
    traces = [
        go.Scatter(
            name="Net so far",
            meta="summary",
            x=list(nets),
            y=[to_usd(net) for net in nets.values()],
            mode="lines+markers",
            marker={"size": 4},
            hovertemplate="%{y:$,.3f} after %{x} calls<extra></extra>",
        )
    ]
    if payoff.break_even and payoff.net >= 0:
        traces.append(
            go.Scatter(
                name="Paid back",
                meta="summary",
                x=[payoff.break_even],
                y=[to_usd(nets[payoff.break_even])],
                mode="markers",
                marker={"symbol": "diamond", "size": 12},
                hoverinfo="skip",
            )
        )
    return figure(
        traces,
        meta="Calls after the swap",
        xaxis={"title": "Calls after the swap", "zeroline": False, "dtick": 1 if payoff.calls < 15 else None},
        yaxis=dollar_axis(map(to_usd, nets.values())) | {"zerolinewidth": 2},
    )


def cost_by_trigger(model: WhatIf) -> Json:
    """Return a figure with the cost at each trigger in its upper panel, and the number of compactions below."""
    traces = []
    for tail, (colour, dash) in zip(TAILS, _TAIL_STYLES, strict=True):
        curve = model.curve(tail)
        name = "Tail as today" if tail is None else f"Tail of {tail:,} tokens" if tail else "No tail"
        line: Json = {"meta": colour, "legendgroup": name, "mode": "lines", "line": {"dash": dash}}
        line["x"] = [at.trigger for at in curve]
        costs, counts = [to_usd(at.cost) for at in curve], [at.compactions for at in curve]
        # Where no client keeps a tail, "No tail" would only draw over today's line.
        if curve and (tail is None or curve != model.curve()):
            traces += [
                go.Scatter(name=name, y=costs, hovertemplate="%{y:$,.2f}", **line),
                go.Scatter(name=f"{name}: compactions", y=counts, yaxis="y2", showlegend=False, **line),
            ]
    if model.today:
        name = "Today, as paid"
        point = {
            "meta": "summary",
            "x": [model.today.trigger],
            "mode": "markers",
            "marker": {"symbol": "diamond", "size": 12},
        }
        traces += [
            go.Scatter(name=name, y=[to_usd(model.paid)], hovertemplate="%{y:$,.2f}", **point),
            go.Scatter(
                name="Today: compactions", y=[model.as_recorded.compactions], yaxis="y2", showlegend=False, **point
            ),
        ]
    drawn_costs = (cost for trace in traces if not trace.yaxis for cost in trace.y)
    return figure(
        traces,
        meta="Trigger",
        hovermode="x unified",
        xaxis={"title": "Trigger, in tokens", "anchor": "y2", "tickformat": "~s", "hoverformat": ","},
        yaxis=dollar_axis(drawn_costs, from_zero=False) | {"domain": [0.38, 1]},
        yaxis2={"title": "Compactions", "domain": [0, 0.3], "nticks": 3, "rangemode": "tozero"},
    )
