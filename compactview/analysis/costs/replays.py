"""Replays the growth of one context under other compaction settings. `tracks` prepares the recorded calls for this.

The replay writes summaries of its own and prices them, and the calls after them, from sizes and rates. It does so even
at the recorded compaction points, so that its error against the recorded cost can be measured there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from compactview.history.usage import Tokens

# The smallest context that is worth a summary before a break.
SIZE_BEFORE_BREAK = 80_000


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


class Price(NamedTuple):
    """A call's cost at a context of n tokens is `offset + n * history`. The rest are nano-dollars a token too."""

    offset: float
    history: float
    fresh: float
    input: float
    cache_read: float
    output: float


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


class Details(NamedTuple):
    """What the replay needs of a turn only when it compacts, or when long-prompt rates apply."""

    price: Price
    long_price: Price
    # As they were billed.
    tokens: Tokens
    # How much its prompt grew, and how much of it would be read from the cache without a swap.
    growth: int
    cached: int
    # An unselected turn shapes the context, but has no cost and its compaction is not counted.
    is_selected: bool
    # "automatic" or "manual" if the recording compacted here, and whether it did so before a pause that came here.
    compacted: str
    compacted_before_pause: bool
    # The sizes of that compaction, if they are to be used.
    swap: SwapSizes | None
    follows_break: bool


class Turn(NamedTuple):
    """A sampling step with the recorded compactions taken out. It is flat because the replay's loop unpacks it."""

    # Its context had there been no compaction, and how much of that its client holds back from a summary.
    size: int
    held: int
    window: float
    long_prompt: float
    offset: float
    history_rate: float
    # Whether it may compact below the trigger.
    is_special: bool
    details: Details

    def price_at(self, context: int) -> Price:
        return self.details.long_price if context > self.long_prompt else self.details.price


class Compacted(NamedTuple):
    # The cost of a summary and the turn after it, that turn's context, and `SwapSizes.rest`.
    cost: float
    context: int
    rest: int


@dataclass
class Track:
    """One line of growth: a conversation, or one of its subagents."""

    turns: Sequence[Turn]
    preamble: int
    swap: SwapSizes
    _replays: dict[Settings, Replay] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.peak = max(turn.size for turn in self.turns)
        special = [turn.details for turn in self.turns if turn.is_special]
        self._has_breaks = any(details.follows_break for details in special)
        self._must_compact = any(details.compacted for details in special) or any(
            turn.size > turn.window for turn in self.turns
        )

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
        trigger = settings.trigger or float("inf")
        cost, removed, written, counted, repeats = 0.0, 0, 0, 0, 0
        carried, floor = 0, self.preamble
        for turn in self.turns:
            size, held, window, long_prompt, offset, history_rate, is_special, details = turn
            context = size - removed
            if context < floor and removed:
                # The client has cleared or rewound more than the replay still holds.
                context = max(context, min(floor, details.tokens.prompt))
                removed = size - context
            is_full = context - held > trigger or context > window
            if (is_full or is_special) and (made := self._compact(turn, context, settings, is_full)):
                cost, removed, floor = cost + made.cost, size - made.context, made.rest
                counted += details.is_selected
                repeats += details.is_selected and written > 0
                written += 1
                continue
            carried += context - floor
            if context > long_prompt:
                cost += details.long_price.offset + context * details.long_price.history
            else:
                cost += offset + context * history_rate
        return Replay(round(cost), counted, repeats, max(0, carried))

    def _compact(self, turn: Turn, context: int, settings: Settings, is_full: bool) -> Compacted | None:
        details, follows_recording = turn.details, settings.trigger is None
        as_recorded = details.compacted == "manual" or bool(details.compacted and follows_recording)
        swap = (as_recorded and details.swap) or self.swap
        tail = swap.tail if settings.tail is None else settings.tail
        left, earlier = swap.rest + tail, context - details.growth
        before_break = settings.compacts_before_breaks and details.follows_break and earlier > SIZE_BEFORE_BREAK
        is_early = before_break or (as_recorded and details.compacted_before_pause)
        held = details.growth if is_early else turn.held
        # A summary that would remove nothing is written only where the recording is followed.
        is_useful = context - held > left or (as_recorded and follows_recording)
        if not (is_useful and (is_full or as_recorded or before_break)):
            return None
        read = max(0, context - held - tail)
        summary, reply = turn.price_at(read), turn.price_at(left + held)
        if is_early:
            # The summary reads a warm cache. After the pause, the short context is written in place of the long one.
            reading = read * summary.cache_read
            replying = reply.offset + (left + held) * reply.history
        else:
            # The summary reads the history as the turn would have, and the turn then writes its new context.
            new = max(0, min(read, details.growth - held))
            reading = (read - new) * summary.history + new * max(summary.input, summary.history)
            replying = details.tokens.output * reply.output + (left + held) * reply.fresh
            replying -= min(swap.still_cached, details.cached) * (reply.fresh - reply.cache_read)
        summarising = max(reading, read * swap.uncached_share * summary.input) + swap.output * summary.output
        return Compacted(summarising + replying, left + held, swap.rest)
