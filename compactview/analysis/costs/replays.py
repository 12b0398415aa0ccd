"""Replays the recorded growth of a context under another trigger and tail.

The recorded compactions are taken out first. Each sampling step then keeps its recorded bill, and only the difference
in its context is priced, at the rate that its history was billed at. So cache expiry and the client's way of caching
carry over, and a replay that changes nothing gives the recorded cost.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import NamedTuple

from compactview.analysis.costs.payoffs import Swap
from compactview.analysis.timeline import caches
from compactview.history.usage import Tokens
from compactview.pricing.rates import Rates

# For a conversation without summaries: the size assumed for one, and how much of the first prompt may be preamble.
SUMMARY_TOKENS = 2_000
MAX_PREAMBLE = 20_000


class Removal(NamedTuple):
    """A recorded compaction, with the figures of its `Payoff`."""

    dropped: int
    floor: int
    swap: Swap


class Recorded(NamedTuple):
    """One sampling step. `removal` is the compaction that it was the first to work from."""

    tokens: Tokens
    rates: Rates
    cost: int
    window: int | None
    removal: Removal | None = None


class Replay(NamedTuple):
    cost: int
    compactions: int


class _Turn(NamedTuple):
    """A step with the recorded compactions taken out. Rates are nano-dollars a token."""

    # Its context had there been no compaction, and how much of that its client holds back from a summary.
    size: int
    held: int
    limit: float
    # At a context of n tokens its prompt costs `offset + n * history_rate`.
    offset: float
    history_rate: float
    fresh_rate: float
    output_rate: float
    # How much cheaper its prompt is right after a compaction, because the preamble stays cached.
    rebate: float


@dataclass(frozen=True)
class Track:
    """One line of growth: a conversation, or one of its subagents."""

    turns: Sequence[_Turn]
    # In tokens: the context after a summary without the kept tail, the summary call's output, and the recorded tail.
    rest: int
    output: int
    tail: int
    # The cost that no setting changes, which is that of output and web searches.
    fixed: float

    @property
    def peak(self) -> int:
        return max(turn.size for turn in self.turns)

    def replay(self, trigger: int, tail: int | None = None) -> Replay:
        """Returns the cost and the number of compactions with this trigger. By default the recorded tail is kept."""
        tail = self.tail if tail is None else tail
        left = self.rest + tail
        cost, compactions, removed = self.fixed, 0, 0
        for size, held, limit, offset, history_rate, fresh_rate, output_rate, rebate in self.turns:
            context = size - removed
            if context < self.rest:
                # The client has cleared or rewound more than the replay still holds.
                context = min(size, self.rest)
                removed = size - context
            cost += offset + context * history_rate
            if (context - held > trigger or context > limit) and context - held > left:
                # The summary call takes this prompt's place, less what is kept out of it.
                cost += self.output * output_rate + left * fresh_rate - tail * history_rate - rebate
                compactions += 1
                removed = size - left - held
        return Replay(round(cost), compactions)


def tracks(steps: Iterable[Recorded]) -> Iterator[Track]:
    """A context that falls to under half without a summary is a fresh start, or a side call, and begins a new track."""
    run: list[Recorded] = []
    for step in steps:
        if run and not step.removal and 2 * step.tokens.prompt < run[-1].tokens.prompt:
            yield _track(run)
            run = []
        run.append(step)
    if run:
        yield _track(run)


def _track(steps: Sequence[Recorded]) -> Track:
    # A swap that removed nothing was a mistake, and no pattern for others.
    swaps = [(step.tokens, step.removal) for step in steps if step.removal and step.removal.dropped > 0]
    preamble = min(steps[0].tokens.prompt, MAX_PREAMBLE)
    rest, output, tail, shared = preamble + SUMMARY_TOKENS, SUMMARY_TOKENS, 0, 0
    if swaps:
        rest = round(mean(removal.floor - removal.swap.tail for _, removal in swaps))
        output = round(mean(removal.swap.output for _, removal in swaps))
        tail = round(mean(removal.swap.tail for _, removal in swaps))
        shared = min(rest, max(tokens.cache_read for tokens, _ in swaps))
    # The API summarises the new turn too. A client that asks between turns does not.
    holds_back = 2 * sum(tokens.prompt > removal.floor for tokens, removal in swaps) > len(swaps)
    turns, fixed, dropped, previous = [], 0.0, 0, Tokens()
    for tokens, rates, cost, window, removal in steps:
        write_rate = caches.write_rate(tokens, rates)
        paid = tokens.input * rates.input + tokens.cache_read * rates.cache_read + tokens.cache_write * write_rate
        fixed += cost - 1000 * paid
        prompt, size = tokens.prompt, tokens.prompt + dropped
        if removal:
            rate, paid = removal.swap.rate, paid + removal.swap.spared / 1000
            prompt, size, dropped = prompt + removal.dropped, size + removal.dropped, dropped + removal.dropped
        else:
            rate = caches.rate_at((min(preamble, previous.prompt) + previous.prompt) // 2, tokens, rates)
        fresh_rate = rates.input if rate == rates.input else write_rate
        turns.append(
            _Turn(
                size=size,
                held=max(0, prompt - previous.prompt - previous.output) if holds_back else 0,
                limit=window or float("inf"),
                offset=1000 * (paid - prompt * rate),
                history_rate=1000 * rate,
                fresh_rate=1000 * fresh_rate,
                output_rate=1000 * rates.output,
                rebate=1000 * min(shared, tokens.cache_read) * (fresh_rate - rates.cache_read),
            )
        )
        previous = tokens
    return Track(turns, rest, output, tail, fixed)
