"""Replays the growth of one context under other compaction settings. `tracks` prepares the recorded calls for this.

The replay writes summaries of its own and prices them, and the calls after them, from sizes and rates. It does so even
at the recorded compaction points, so that its error against the recorded cost can be measured there.

What is made for every call is a dataclass with slots, whose fields are quicker to read than a named tuple's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from compactview.history.usage import Tokens
from compactview.pricing.rates import Rates

# The smallest context that is worth a summary before a break.
SIZE_BEFORE_BREAK = 80_000
# A number of tokens that no prompt reaches.
NEVER = 10**9


class Caching(IntEnum):
    """How the client uses the prompt cache. Each level includes the one before."""

    AS_RECORDED = 0
    # It caches at all, and does not break the cache without need.
    SOUND = 1
    HOURLY = 2


class Settings(NamedTuple):
    # None compacts where the recording did. With a trigger, only the compactions that a person asked for stay.
    trigger: int | None = None
    # None keeps as much as the recorded client did.
    tail: int | None = None
    compacts_before_breaks: bool = False
    caching: Caching = Caching.AS_RECORDED


AS_RECORDED = Settings()


class Replay(NamedTuple):
    cost: int = 0
    compactions: int = 0
    # How many of the compactions summarised an earlier summary.
    repeats: int = 0
    # The tokens of messages that its calls sent, without the preamble, summaries and what the client attaches to them.
    carried: int = 0


@dataclass(slots=True)
class Price:
    """A call's cost at a context of n tokens is `offset + n * history`, in the unit of its rates: micro-dollars."""

    offset: float
    history: float
    # The rate at which it pays for tokens that it sends for the first time.
    fresh: float
    rates: Rates


class SwapSizes(NamedTuple):
    """What a compaction writes and leaves, in tokens."""

    # The context after it without the kept tail: the preamble, the summary and what the client attaches again.
    rest: int
    output: int
    tail: int = 0
    # The start of the prompt that stays in the cache.
    still_cached: int = 0
    # What the summary call pays for a token of the history, as a share of the input rate. 0 if it reads the cache.
    uncached_share: float = 0


class RecordedSwap(NamedTuple):
    is_manual: bool
    # Whether the summary was written before a pause that outlasted the cache.
    is_before_pause: bool
    # None if the track's sizes are to be used.
    sizes: SwapSizes | None


@dataclass(slots=True)
class Turn:
    """A sampling step with the recorded compactions taken out."""

    # Its context had there been no compaction, how much that grew, and how much its client holds back from a summary.
    size: int
    growth: int
    held: int
    window: int
    # `long_price` applies to a context of more than `long_prompt` tokens.
    price: Price
    long_price: Price
    long_prompt: int
    # Its tokens as they were billed, and how many it would have read from the cache without a swap.
    tokens: Tokens
    cached: int
    # An unselected turn shapes the context, but has no cost and its compaction is not counted.
    is_selected: bool
    follows_break: bool
    # The compaction that it was the first to work from.
    recorded: RecordedSwap | None


@dataclass
class Track:
    """One line of growth: a conversation, or one of its subagents."""

    turns: Sequence[Turn]
    preamble: int
    swap: SwapSizes
    _replays: dict[Settings, Replay] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.peak = max(turn.size for turn in self.turns)
        self._has_breaks = any(turn.follows_break for turn in self.turns)
        self._must_compact = any(turn.recorded or turn.size > turn.window for turn in self.turns)

    def replay(self, settings: Settings) -> Replay:
        # Most tracks are short, so most settings make no difference to them and can share one result.
        trigger, tail = settings.trigger, settings.tail
        before_breaks = settings.compacts_before_breaks and self._has_breaks
        if not (self._must_compact or before_breaks) and (trigger is None or trigger >= self.peak):
            trigger = tail = None
        key = Settings(trigger and min(trigger, self.peak), tail, before_breaks)
        if key not in self._replays:
            self._replays[key] = self._replay(key)
        return self._replays[key]

    def _replay(self, settings: Settings) -> Replay:
        trigger = settings.trigger or NEVER
        cost, removed, written, counted, repeats = 0.0, 0, 0, 0, 0
        carried, floor = 0, self.preamble
        for turn in self.turns:
            context = turn.size - removed
            if context < floor and removed:
                # The client has cleared or rewound more than the replay still holds.
                context = max(context, min(floor, turn.tokens.prompt))
                removed = turn.size - context
            is_full = context - turn.held > trigger or context > turn.window
            if (is_full or turn.recorded or turn.follows_break) and (
                made := self._compact(turn, context, settings, is_full)
            ):
                spent, context, floor = made
                cost, removed = cost + spent, turn.size - context
                counted += turn.is_selected
                repeats += turn.is_selected and written > 0
                written += 1
            else:
                price = turn.long_price if context > turn.long_prompt else turn.price
                cost += price.offset + context * price.history
                carried += context - floor
        return Replay(round(1000 * cost), counted, repeats, max(0, carried))

    def _compact(self, turn: Turn, context: int, settings: Settings, is_full: bool) -> tuple[float, int, int] | None:
        """Returns the cost of a summary and the turn, the turn's new context and `SwapSizes.rest`, if it compacts."""
        own = turn.recorded if turn.recorded and (turn.recorded.is_manual or settings.trigger is None) else None
        rest, output, tail, still_cached, uncached_share = (own and own.sizes) or self.swap
        tail = tail if settings.tail is None else settings.tail
        before_break = (
            settings.compacts_before_breaks and turn.follows_break and context - turn.growth > SIZE_BEFORE_BREAK
        )
        is_early = before_break or (own and own.is_before_pause)
        held = turn.growth if is_early else turn.held
        read, after = max(0, context - held - tail), rest + tail + held
        # A summary that would remove nothing is written only where the recording is followed.
        is_useful = context > after or (own and settings.trigger is None)
        if not (is_useful and (is_full or own or before_break)):
            return None
        summary = turn.long_price if read > turn.long_prompt else turn.price
        reply = turn.long_price if after > turn.long_prompt else turn.price
        rates = summary.rates
        if is_early:
            # The summary reads a warm cache. After the pause, the short context is written in place of the long one.
            reading = read * rates.cache_read
            replying = reply.offset + after * reply.history
        else:
            # The summary reads the history as the turn would have, and the turn then writes its new context.
            new = max(0, min(read, turn.growth - held))
            reading = (read - new) * summary.history + new * max(rates.input, summary.history)
            replying = turn.tokens.output * reply.rates.output + after * reply.fresh
            replying -= min(still_cached, turn.cached) * (reply.fresh - reply.rates.cache_read)
        return max(reading, read * uncached_share * rates.input) + output * rates.output + replying, after, rest
