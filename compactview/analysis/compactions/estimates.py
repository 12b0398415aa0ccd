"""What a summary probably cost, where its call was not recorded. Estimates are never added to recorded cost."""

from datetime import datetime
from typing import NamedTuple

from compactview.analysis.timeline import caches
from compactview.analysis.timeline.steps import Step
from compactview.history.usage import Tokens
from compactview.pricing.bills import Cost, rates_for


class Estimate(NamedTuple):
    # The cost if the whole context was read from the cache, and if all of it had to be written there.
    low: int
    high: int
    # The cost for the state that the cache was probably in.
    likely: int


def summary_estimate(like: Step, prompt: int, output: int, asked_at: datetime | None) -> Estimate | None:
    """Returns the cost of reading the prompt and writing the summary, at the rates of the step `like`.

    The output is a lower bound, because clients discard the analysis that the model writes before a summary.
    """
    rates = rates_for(like.call, like.bill.prices, prompt)
    if rates is None:
        return None
    hourly = prompt if like.tokens and like.tokens.cache_write_1h else 0
    warm, cold = Tokens(output=output, cache_read=prompt), Tokens(0, output, 0, prompt, hourly)
    likely = _likely_prompt(like, prompt, asked_at)._replace(output=output)
    return Estimate(*(sum(Cost.of(tokens, rates)) for tokens in (warm, cold, likely)))


def _likely_prompt(last: Step, prompt: int, asked_at: datetime | None) -> Tokens:
    """Returns how the prompt was probably billed, going by what the last call cached and by the pause after it."""
    cached = caches.cached_tokens(last)
    if last.tokens is None or not cached:
        return Tokens(input=prompt)
    if caches.is_alive(last, asked_at) is False:
        return Tokens(cache_write=prompt, cache_write_1h=prompt if last.tokens.cache_write_1h else 0)
    return Tokens(input=max(0, prompt - cached), cache_read=min(cached, prompt))
