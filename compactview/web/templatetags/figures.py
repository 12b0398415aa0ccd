"""Template filters and tags that format numbers, money, times and links. An unknown figure is never shown as zero."""

import re
from datetime import UTC, datetime
from urllib.parse import urlencode

from django import template
from django.utils.html import format_html, format_html_join

from compactview.history.annotations import STATUS_NAMES
from compactview.history.text import counted
from compactview.pricing.money import NANO, dollars
from compactview.reports import periods
from compactview.reports.compactions.outcomes import OUTCOME_NAMES
from compactview.reports.costs.actions.action import Action, about
from compactview.reports.costs.payoffs import in_cents
from compactview.store.derive.preferences import price_basis
from compactview.web.display.messages import speaker
from compactview.web.navigation import link

register = template.Library()
register.filter(dollars)
register.filter(about)
register.filter(counted)
register.filter(speaker)
register.filter(in_cents)
register.simple_tag(link)
register.simple_tag(price_basis)


@register.simple_tag(takes_context=True)
def phrase_query(context: template.RequestContext, phrase: str = "") -> str:
    """Return the query string that passes the traced phrase, or the given one, on to the next page."""
    asked = context.request.GET
    # While the reader searches for another message, the phrase that they are tracing is in `traced`.
    if other := phrase or asked.get("traced"):
        return "?" + urlencode({"q": other})
    return "?" + urlencode({name: asked[name] for name in ("q", "at") if asked.get(name)})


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
def change(ratio: float) -> str:
    return f"{percent(abs(ratio))} {'more' if ratio > 0 else 'less'} than" if ratio else "the same as"


@register.filter
def signed_percent(ratio: float) -> str:
    return f"{ratio:+z.1%}".replace("-", "−")


@register.filter
def share_of(part: int, whole: int) -> str:
    return percent(part / whole)


@register.filter
def total_saving(actions: list[Action]) -> int:
    return sum(action.saving for action in actions)


@register.filter
def with_code(sentence: str) -> str:
    """Set what stands between backticks as code."""
    parts = enumerate(sentence.split("`"))
    return format_html_join("", "{}", ([format_html("<code>{}</code>", part) if n % 2 else part] for n, part in parts))


@register.filter
def millionths(nano: int) -> str:
    """Format nanodollars to six places, so that a column of single iterations adds up to the cent."""
    return f"${nano / NANO:,.6f}"


@register.filter
def rate(usd: float) -> str:
    """Format a price per million tokens, with two decimal places or as many more as it has."""
    return re.sub(r"0{1,4}$", "", f"${usd:,.6f}")


@register.filter
def moment(value: datetime | None) -> str:
    words = periods.moment(value)
    return format_html('<time datetime="{}">{}</time>', value.astimezone(UTC).isoformat(), words) if value else words


@register.filter
def plain_title(title: str) -> str:
    """Remove the Markdown headings and bold marks from a title that was taken from a summary."""
    return re.sub(r"(?<!\S)#{1,6} |\*\*", "", title) if re.match(r"#{1,6} ", title) else title


@register.filter
def without_bullet(sentence: str) -> str:
    """Remove a leading Markdown bullet or heading mark, which would look like the + or - of a comparison."""
    return re.sub(r"^(?:[-+*]|#{1,6}) ", "", sentence)


@register.filter
def status_name(status: str) -> str:
    return STATUS_NAMES[status]


@register.filter
def outcome_name(outcome: str) -> str:
    return OUTCOME_NAMES[outcome]
