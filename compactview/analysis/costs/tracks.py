"""Prepares recorded sampling steps for `replays`, by taking their compactions out.

A step keeps how its prompt was divided among cache reads, cache writes and plain input. So the client's way of caching
carries over into a replay, and so does every cache that expired or broke.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from statistics import mean
from typing import NamedTuple

from compactview.analysis.costs.payoffs import Swap
from compactview.analysis.costs.replays import Price, RecordedSwap, SwapSizes, Track, Turn
from compactview.analysis.timeline import caches
from compactview.history.usage import Tokens
from compactview.pricing.rates import Rates

# The length assumed for a summary if the selection has none to go by.
SUMMARY_TOKENS = 2_000


class Tariff(NamedTuple):
    """The rates that a call was billed at, and those that apply to a prompt of more than `long_prompt` tokens."""

    rates: Rates
    long_rates: Rates
    long_prompt: int

    def at(self, prompt: int) -> Rates:
        return self.long_rates if prompt > self.long_prompt else self.rates


class Removal(NamedTuple):
    """A recorded compaction, with the figures of its `Payoff`."""

    dropped: int
    floor: int
    swap: Swap
    is_manual: bool = False
    # The time from the summary to the first step that worked from it.
    pause_after: timedelta = timedelta()
    # As in `SwapSizes`.
    uncached_share: float = 0


@dataclass(slots=True)
class Recorded:
    """One sampling step. `removal` is the compaction that it was the first to work from."""

    tokens: Tokens
    tariff: Tariff
    window: int
    # The time since the step before, or zero if that is unknown.
    pause: timedelta
    is_selected: bool = True
    removal: Removal | None = None
    # Whether it found the cache broken by a change that the client's user could avoid.
    breaks_needlessly: bool = False


class Usual(NamedTuple):
    """What a client's compactions are like, for a track that has none of its own to go by."""

    # How much of a first prompt may be preamble. The rest is taken to be the user's, which a summary replaces.
    max_preamble: int
    # What the context holds after a swap besides the preamble and the tail.
    added: int = SUMMARY_TOKENS
    output: int = SUMMARY_TOKENS
    uncached_share: float = 0


def runs(steps: Iterable[Recorded]) -> Iterator[list[Recorded]]:
    """A context that falls to under half without a summary is a fresh start, or a side call, and begins a new run."""
    run: list[Recorded] = []
    previous = 0
    for step in steps:
        prompt = step.tokens.prompt
        if 2 * prompt < previous and not step.removal:
            yield run
            run = []
        run.append(step)
        previous = prompt
    if run:
        yield run


def is_uncached(steps: Sequence[Recorded]) -> bool:
    return len(steps) > 1 and not any(step.tokens.cache_read or step.tokens.cache_write for step in steps)


def with_sound_cache(steps: Sequence[Recorded]) -> Sequence[Recorded]:
    """Returns the steps had the client cached its history and not broken that cache needlessly, or else `steps`."""
    uncached = is_uncached(steps)
    if not uncached and not any(step.breaks_needlessly for step in steps):
        return steps
    changed, earlier = [], 0
    for step in steps:
        tokens = step.tokens
        if uncached and tokens.prompt >= caches.ALWAYS_CACHEABLE:
            read = min(earlier, tokens.prompt) if step.pause <= caches.SHORT_LIFE and not step.removal else 0
            tokens = Tokens(0, tokens.output, read, tokens.prompt - read)
        elif step.breaks_needlessly:
            tokens = _reading(tokens, earlier)
        changed.append(replace(step, tokens=tokens))
        earlier = tokens.cache_read + tokens.cache_write
    return changed


def _reading(tokens: Tokens, cached: int) -> Tokens:
    """Returns the tokens had the call found this many in the cache, and so not written them again."""
    spared = max(0, min(tokens.cache_write, cached - tokens.cache_read))
    written = tokens.cache_write - spared
    return Tokens(tokens.input, tokens.output, tokens.cache_read + spared, written, min(tokens.cache_write_1h, written))


def track(steps: Sequence[Recorded], usual: Usual, *, uses_own_sizes: bool, has_hourly_cache: bool = False) -> Track:
    # A swap that removed nothing was a mistake, and no pattern for others.
    swaps = [(step.tokens, step.removal) for step in steps if step.removal and step.removal.dropped > 0]
    preamble = min(steps[0].tokens.prompt, usual.max_preamble)
    sizes = SwapSizes(preamble + usual.added, usual.output, still_cached=min(preamble, steps[0].tokens.cache_read))
    if swaps and uses_own_sizes:
        rest = round(mean(removal.floor - removal.swap.tail for _, removal in swaps))
        sizes = SwapSizes(
            rest,
            output=round(mean(removal.swap.output for _, removal in swaps)),
            tail=round(mean(removal.swap.tail for _, removal in swaps)),
            still_cached=min(rest, max(tokens.cache_read for tokens, _ in swaps)),
        )
    sizes = sizes._replace(uncached_share=usual.uncached_share)
    # The API summarises the new turn too. A client that asks between turns does not.
    holds_back = 2 * sum(tokens.prompt > removal.floor for tokens, removal in swaps) > len(swaps)
    preamble = min(preamble, sizes.rest)
    return Track(list(_turns(steps, preamble, holds_back, uses_own_sizes, has_hourly_cache)), preamble, sizes)


def _turns(
    steps: Sequence[Recorded], preamble: int, holds_back: bool, uses_own_sizes: bool, has_hourly_cache: bool
) -> Iterator[Turn]:
    dropped, previous, before, life = 0, Tokens(), 0, caches.SHORT_LIFE
    for step in steps:
        tokens, tariff, pause, removal, swap = step.tokens, step.tariff, step.pause, step.removal, None
        billed = prompt = tokens.prompt
        if removal:
            tokens = caches.without_swap(tokens, previous, removal.dropped, is_alive=pause <= life)
            lives = caches.LONG_LIFE if has_hourly_cache else life
            sizes = _sizes_of(removal, step.tokens) if uses_own_sizes else None
            swap = RecordedSwap(removal.is_manual, pause - removal.pause_after <= lives < pause, sizes)
            prompt = tokens.prompt
        if has_hourly_cache:
            if life < pause <= caches.LONG_LIFE:
                tokens = _reading(tokens, previous.cache_read + previous.cache_write)
            tokens = Tokens(*tokens[:-1], tokens.cache_write)
        size, growth = prompt + dropped, prompt - before if 0 < before < prompt else 0
        held = max(0, growth - previous.output) if holds_back else 0
        if removal:
            dropped, held = dropped + removal.dropped, max(0, billed - removal.floor)
        start, end = preamble if preamble < before else before, before if before < prompt else prompt
        price = long_price = _price(tokens, tariff.rates, start, end)
        if size > tariff.long_prompt or prompt > tariff.long_prompt:
            long_price = _price(tokens, tariff.long_rates, start, end)
        follows_break = pause > caches.LONG_LIFE and price.history > tariff.rates.input
        yield Turn(
            size,
            growth,
            held,
            step.window,
            price,
            long_price,
            tariff.long_prompt,
            step.tokens,
            tokens.cache_read,
            step.is_selected,
            follows_break,
            swap,
        )
        previous, before = step.tokens, billed
        if previous.cache_write:
            life = caches.life_of(previous)


def _sizes_of(removal: Removal, after: Tokens) -> SwapSizes:
    swap, rest = removal.swap, removal.floor - removal.swap.tail
    return SwapSizes(rest, swap.output, swap.tail, min(removal.floor, after.cache_read), removal.uncached_share)


def _price(tokens: Tokens, rates: Rates, start: int, end: int) -> Price:
    """`start` and `end` are the token positions of the history, whose mean rate a longer or shorter one is given."""
    plain, output, read, written, hourly = tokens
    write_rate = rates.cache_write
    if hourly:
        write_rate += (rates.cache_write_1h - write_rate) * hourly / written
    paid = plain * rates.input + output * rates.output + read * rates.cache_read + written * write_rate
    if start < end <= read:
        rate = rates.cache_read
    elif end - start > caches.SMALLEST_CACHED:
        reads, cached = max(0, read - start), max(0, min(end, read + written) - start)
        rate = reads * rates.cache_read + (cached - reads) * write_rate + (end - start - cached) * rates.input
        rate /= end - start
    else:
        rate = caches.rate_at(end, tokens, rates)
    fresh = rates.input if 2 * (read + written) <= plain + read + written else write_rate
    return Price(paid - (plain + read + written) * rate, rate, fresh, rates)
