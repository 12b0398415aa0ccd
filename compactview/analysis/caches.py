"""What can be told about the prompt cache from usage and times."""

from datetime import datetime, timedelta

from compactview.analysis.steps import Step

SHORT_LIFE = timedelta(minutes=5)
LONG_LIFE = timedelta(hours=1)


def cached_tokens(step: Step) -> int:
    """What the call left in the cache; 0 if that was only a small start, such as the system prompt."""
    tokens = step.tokens
    cached = tokens.cache_read + tokens.cache_write if tokens else 0
    return cached if tokens and 2 * cached > tokens.prompt else 0


def is_alive(step: Step, moment: datetime | None) -> bool | None:
    """Whether that call's cache had not expired yet. None without times."""
    if step.call.started_at is None or moment is None:
        return None
    life = LONG_LIFE if step.tokens and step.tokens.cache_write_1h else SHORT_LIFE
    return moment - step.call.started_at <= life
