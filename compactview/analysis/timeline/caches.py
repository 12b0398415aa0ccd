"""What can be told about the prompt cache from usage and times."""

from datetime import datetime, timedelta

from compactview.analysis.timeline.steps import Step
from compactview.history.usage import Tokens
from compactview.pricing.providers import is_other_model
from compactview.pricing.rates import Rates

SHORT_LIFE = timedelta(minutes=5)
LONG_LIFE = timedelta(hours=1)
# No model caches a prompt shorter than SMALLEST_CACHED, and every model caches one of ALWAYS_CACHEABLE tokens.
SMALLEST_CACHED = 512
ALWAYS_CACHEABLE = 4096
# A few tokens follow the last cache mark even where the whole prompt is marked.
_AFTER_THE_MARK = 50


def is_predictable(step: Step) -> bool:
    """Whether the step's cache follows Claude's rules. Other models' caches miss by chance, and state no lifetime."""
    return not is_other_model(step.bill.prices.priced_as(step.call.model))


def cached_tokens(step: Step) -> int:
    """Returns how many tokens the call left in the cache, or 0 if they were less than half of its prompt."""
    tokens = step.tokens
    cached = tokens.cache_read + tokens.cache_write if tokens else 0
    return cached if tokens and 2 * cached > tokens.prompt else 0


def is_alive(step: Step, moment: datetime | None) -> bool | None:
    """Returns whether the step's cache was still there at that moment, or None if a time is unknown."""
    if step.call.started_at is None or moment is None:
        return None
    return moment - step.call.started_at <= life_of(step.tokens or Tokens())


def life_of(tokens: Tokens) -> timedelta:
    return LONG_LIFE if _writes_hourly(tokens) else SHORT_LIFE


def rate_at(position: int, tokens: Tokens, rates: Rates) -> float:
    """Returns the rate of the token at this position. A prompt is cache reads, then cache writes, then plain input."""
    position = max(position - _AFTER_THE_MARK, 1)
    if position <= tokens.cache_read:
        return rates.cache_read
    return write_rate(tokens, rates) if position <= tokens.cache_read + tokens.cache_write else rates.input


def without_swap(tokens: Tokens, earlier: Tokens, dropped: int, *, is_alive: bool) -> Tokens:
    """Returns how the first call after a swap would have been billed with the `dropped` tokens still in its prompt.

    The swap broke the cache, so the call before, `earlier`, tells how the client caches.
    """
    cached, whole = earlier.cache_read + earlier.cache_write, tokens.prompt + dropped
    if 2 * cached <= earlier.prompt:
        return tokens._replace(input=tokens.input + dropped)
    read = min(whole, cached if is_alive else tokens.cache_read)
    unmarked = min(tokens.input, earlier.input, whole - read)
    written = whole - read - unmarked
    return Tokens(
        unmarked, tokens.output, read, written, written * _writes_hourly(tokens if tokens.cache_write else earlier)
    )


def write_rate(tokens: Tokens, rates: Rates) -> float:
    return rates.cache_write_1h if _writes_hourly(tokens) else rates.cache_write


def _writes_hourly(tokens: Tokens) -> bool:
    """Whether all writes last an hour. One-hour marks come first, so in a mix the history has the short life."""
    return 0 < tokens.cache_write_1h == tokens.cache_write
