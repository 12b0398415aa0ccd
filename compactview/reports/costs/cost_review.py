"""The content of the printable cost review. The document runs no script, so its chart is laid out here for SVG."""

from dataclasses import replace
from datetime import date
from math import ceil, floor, log10
from typing import Any, NamedTuple

from compactview.analysis.secrets import mask
from compactview.history.text import one_line
from compactview.pricing.money import NANO
from compactview.reports.costs.actions.ranking import what_to_change
from compactview.reports.costs.breakdowns import Breakdown
from compactview.reports.costs.ledger import Ledger
from compactview.reports.costs.prices import list_source
from compactview.reports.dimensions import FILTERS

TEMPLATE = "documents/cost_review.html"
LISTED = 10
# Beyond this many days the review goes by month.
MAX_DAYS = 62
# The size of the chart and the edges of its plot area, in SVG units.
WIDTH, HEIGHT = 880, 230
LEFT, TOP, BOTTOM = 62, 10, 204
_LONGEST_NAME = 64
_TICKS, _LABELS, _WIDEST = 5, 10, 60


class Bar(NamedTuple):
    cause: str
    x: float
    y: float
    width: float
    height: float
    title: str


class Label(NamedTuple):
    place: float
    text: str


class Drawing(NamedTuple):
    bars: list[Bar]
    amounts: list[Label]
    times: list[Label]
    width: int = WIDTH
    height: int = HEIGHT
    left: int = LEFT


def context(ledger: Ledger, tag_name: str = "") -> dict[str, Any]:
    # A review is of all causes, whichever one the page that links to it has chosen.
    ledger = replace(ledger, cause="")
    selection, is_pending = ledger.selection, ledger.is_pending
    timeline = ledger.breakdown("day")
    days = [line.key for line in timeline if line.key]
    if days and (days[-1] - days[0]).days >= MAX_DAYS:
        timeline = ledger.breakdown("month")
    breakdowns = [ledger.breakdown(by, tag_name) for by in dict.fromkeys(["conversation", *FILTERS])]
    return {
        "ledger": ledger,
        "is_pending": is_pending,
        "filters": {name: mask(value) for name, value in ledger.filters.items()},
        "samples": selection.projects().filter(synthetic=True, pk__in=selection.conversations().values("project")),
        "days": (days[0], days[-1]) if days else None,
        "overall": timeline.overall,
        "chart": stacked_bars(timeline),
        "timeline": _section(timeline, len(timeline)),
        "sections": [_section(found, LISTED) for found in breakdowns if found.by != "tag" or found.tag_name],
        "balance": ledger.payoffs.lines,
        "actions": what_to_change(ledger),
        "list_source": list_source(),
    }


def _section(breakdown: Breakdown, count: int) -> dict[str, Any]:
    rows = [
        (replace(line, name=one_line(mask(line.name), _LONGEST_NAME), owner=mask(line.owner)), "")
        for line in breakdown.top(count)
    ]
    return {"breakdown": breakdown, "rows": rows}


def stacked_bars(timeline: Breakdown) -> Drawing | None:
    """Lay out one stacked bar for each day or month of the breakdown. Return None if no dated call has a cost."""
    lines = [line for line in timeline if line.key]
    most = max((line.spend.total for line in lines), default=0)
    if not most:
        return None
    daily = timeline.by == "day"

    def number(day: date) -> int:
        return day.toordinal() if daily else day.year * 12 + day.month - 1

    def name(number: int) -> str:
        day = date.fromordinal(number) if daily else date(number // 12, number % 12 + 1, 1)
        return f"{day.day} {day:%b}" if daily else f"{day:%b %Y}"

    first, count = number(lines[0].key), number(lines[-1].key) - number(lines[0].key) + 1
    pitch, step = (WIDTH - LEFT - 20) / count, _round_step(most / _TICKS)
    ticks, width = ceil(most / step), min(0.8 * pitch, _WIDEST)
    scale = (BOTTOM - TOP) / (ticks * step)
    bars = []
    for line in lines:
        x, y = LEFT + (number(line.key) - first + 0.5) * pitch - width / 2, float(BOTTOM)
        for share in line.shares:
            y -= (height := share.amount.exact * scale)
            bars.append(Bar(share.column, x, y, width, height, f"{line.name}, {share.name.lower()}: {share.amount}"))
    digits = 0 if step >= NANO else max(2, -floor(log10(step / NANO)))
    return Drawing(
        bars,
        [Label(BOTTOM - n * step * scale, f"${n * step / NANO:,.{digits}f}") for n in range(ticks + 1)],
        [Label(LEFT + (n + 0.5) * pitch, name(first + n)) for n in range(0, count, ceil(count / _LABELS))],
    )


def _round_step(least: float) -> int:
    """Return the smallest distance between ticks, from the series 1, 2, 5, 10, 20, that is at least `least`."""
    power: int = 10 ** max(0, floor(log10(least)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
