"""What a summary probably cost, where its call was not recorded. Estimates are never added to recorded cost."""

from typing import NamedTuple

from compactview.analysis.timeline.steps import Step
from compactview.history.usage import Tokens
from compactview.pricing.bills import Cost, rates_for

CHARACTERS_PER_TOKEN = 4


class Estimate(NamedTuple):
    # The cost if the whole context was read from the cache, and if all of it had to be written there.
    low: int
    high: int


def summary_estimate(like: Step, prompt: int, summary_length: int) -> Estimate | None:
    """Returns the cost of reading the prompt and writing the summary, at the rates of the step `like`.

    The output is a lower bound, because clients discard the analysis that the model writes before a summary.
    """
    rates = rates_for(like.call, like.bill.prices, prompt)
    if rates is None:
        return None
    output = summary_length // CHARACTERS_PER_TOKEN
    hourly = prompt if like.tokens and like.tokens.cache_write_1h else 0
    warm, cold = Tokens(output=output, cache_read=prompt), Tokens(0, output, 0, prompt, hourly)
    return Estimate(sum(Cost.of(warm, rates)), sum(Cost.of(cold, rates)))
