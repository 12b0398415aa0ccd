"""The geometry of a chart for a document, which runs no script. A template draws it as SVG."""

from datetime import date
from math import ceil, floor, log10
from typing import NamedTuple

from compactview.pricing.money import NANO
from compactview.reports.costs.breakdowns import Breakdown
from compactview.reports.costs.spend import KINDS

WIDTH, HEIGHT = 880, 230
LEFT, TOP, BOTTOM = 62, 10, 204
_TICKS, _LABELS, _WIDEST = 5, 10, 60


class Bar(NamedTuple):
    kind: str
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


def stacked_bars(timeline: Breakdown) -> Drawing | None:
    """Of a breakdown by day or by month."""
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
        for (kind, label), amount in zip(KINDS.items(), line.kinds, strict=True):
            if amount:
                y -= (height := amount.exact * scale)
                bars.append(Bar(kind, x, y, width, height, f"{line.name}, {label.lower()}: {amount}"))
    digits = 0 if step >= NANO else max(2, -floor(log10(step / NANO)))
    return Drawing(
        bars,
        [Label(BOTTOM - n * step * scale, f"${n * step / NANO:,.{digits}f}") for n in range(ticks + 1)],
        [Label(LEFT + (n + 0.5) * pitch, name(first + n)) for n in range(0, count, ceil(count / _LABELS))],
    )


def _round_step(least: float) -> int:
    power: int = 10 ** max(0, floor(log10(least)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
