"""What can be told about the prompt cache from usage and times."""

from datetime import datetime, timedelta

from compactview.analysis.timeline.steps import Step
from compactview.history.usage import Tokens
from compactview.pricing.rates import Rates

SHORT_LIFE = timedelta(minutes=5)
LONG_LIFE = timedelta(hours=1)
# No model caches a prompt below the first of these, and every model one from the second on.
SMALLEST_CACHED = 512
ALWAYS_CACHEABLE = 4096
# A few tokens follow the last cache mark even where the whole prompt is marked.
_AFTER_THE_MARK = 50


def cached_tokens(step: Step) -> int:
    """What the call left in the cache; 0 if that was only a small start, such as the system prompt."""
    tokens = step.tokens
    cached = tokens.cache_read + tokens.cache_write if tokens else 0
    return cached if tokens and 2 * cached > tokens.prompt else 0


def is_alive(step: Step, moment: datetime | None) -> bool | None:
    """Whether that call's cache had not expired yet. None without times."""
    if step.call.started_at is None or moment is None:
        return None
    life = LONG_LIFE if step.tokens and _writes_hourly(step.tokens) else SHORT_LIFE
    return moment - step.call.started_at <= life


def rate_at(position: int, tokens: Tokens, rates: Rates) -> float:
    """A prompt is billed in order: what was read from the cache, what was written to it, and the rest."""
    position = max(position - _AFTER_THE_MARK, 1)
    if position <= tokens.cache_read:
        return rates.cache_read
    return write_rate(tokens, rates) if position <= tokens.cache_read + tokens.cache_write else rates.input


def write_rate(tokens: Tokens, rates: Rates) -> float:
    return rates.cache_write_1h if _writes_hourly(tokens) else rates.cache_write


def _writes_hourly(tokens: Tokens) -> bool:
    """Hourly marks come first, so with both kinds the history has the short life."""
    return 0 < tokens.cache_write_1h == tokens.cache_write
