"""Figures as pages show them. An unknown one is never shown as zero."""

import re
from datetime import UTC, datetime

from django import template
from django.utils.html import format_html

from compactview.history.text import counted
from compactview.pricing.money import dollars
from compactview.reports.outcomes import OUTCOME_NAMES
from compactview.web.navigation import link

register = template.Library()
register.filter(dollars)
register.filter(counted)
register.simple_tag(link)


@register.filter
def number(value: int | None) -> str:
    return "unknown" if value is None else f"{value:,}"


@register.filter
def short(value: int) -> str:
    return str(value) if value < 1000 else f"{value / 1000:.1f}k" if value < 99_950 else f"{value / 1000:,.0f}k"


@register.filter
def percent(share: float | None) -> str:
    if share is None:
        return "unknown"
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


@register.filter
def moment(value: datetime | None) -> str:
    if value is None:
        return "undated"
    value = value.astimezone(UTC)
    return format_html('<time datetime="{}">{}</time>', value.isoformat(), f"{value.day} {value:%b %Y, %H:%M} UTC")


@register.filter
def unmarked(title: str) -> str:
    """A title taken from a summary has its Markdown headings run together on one line."""
    return re.sub(r"(?<!\S)#{1,6} |\*\*", "", title) if re.match(r"#{1,6} ", title) else title


@register.filter
def outcome_name(outcome: str) -> str:
    return OUTCOME_NAMES[outcome]
