"""Template filters for the estimates of what fills a context."""

from django import template

from compactview.reports.conversations.layers import change_at

register = template.Library()
register.filter("context_change", change_at)


@register.filter
def roughly(tokens: int) -> str:
    """Format an estimate with two significant digits."""
    return f"{round(tokens, 2 - len(str(tokens))):,}"
