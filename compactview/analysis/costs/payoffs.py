"""What each summary saved, against the same conversation with no compaction at all.

A summary removes some tokens once, and every later call that descends from it is spared those tokens. A later summary
removes others, so no token is claimed twice, and the nets add up to the whole difference.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compactview.analysis.compactions.compaction import AnalysedCompaction, CompactionIndex
from compactview.analysis.facts import Facts
from compactview.analysis.timeline import caches
from compactview.analysis.timeline.branches import continues
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.analysis.timeline.token_counts import characters_in
from compactview.history.usage import Tokens
from compactview.pricing.bills import Cost
from compactview.pricing.rates import Rates, context_window

# The curve holds every call up to here, and then a point whenever the count has grown by a twentieth.
_DENSE_CALLS = 40
_LONG_WINDOW = 1_000_000


class Swap(NamedTuple):
    """The figures with which `replays` can work out what the calls would have cost without this compaction."""

    # The first sampling step that worked from the summary.
    step: int
    charge: int
    # In tokens: the kept tail, and what the summary call wrote.
    tail: int
    output: int
    # The rate at which that step would have paid for the old history, and how much more its prompt would have cost.
    rate: float
    spared: int


class Payoff(NamedTuple):
    """What a summary has cost and saved as far as some step."""

    compaction: AnalysedCompaction
    # The compaction before it, whose savings the same calls add to.
    earlier: AnalysedCompaction | None
    # The tokens that it removed, and the size of what it left: system prompt, summary and kept tail.
    dropped: int
    floor: int
    # A token position inside the summary or the tail.
    middle: int
    # The summary's cost, which may be an estimate, and the cache write of the first call after it.
    summary_cost: int
    rebuild_cost: int
    swap: Swap
    saving: int = 0
    calls: int = 0
    # After how many calls the saving first covered the cost.
    break_even: int | None = None
    # Whether some later context would not have fitted the window without this summary and the later ones.
    necessary: bool = False
    # Pairs of a number of calls and the net saving after them.
    curve: tuple[tuple[int, int], ...] = ()

    @property
    def net(self) -> int:
        return self.saving - self.summary_cost - self.rebuild_cost

    def credited(self, amount: int) -> "Payoff":
        """Returns the payoff after one more call, which saved this amount."""
        calls, net, curve = self.calls + 1, self.net + amount, self.curve
        break_even = self.break_even or (calls if net >= 0 else None)
        if calls <= _DENSE_CALLS or calls == break_even or calls * 20 >= curve[-1][0] * 21:
            curve = (*curve, (calls, net))
        return self._replace(saving=self.saving + amount, calls=calls, break_even=break_even, curve=curve)


class Payoffs:
    """The payoffs of a conversation's summaries, as they stood after each step."""

    def __init__(self) -> None:
        # None stands for a payoff that cannot be worked out, because a size or a price is unknown.
        self._payoffs = Facts[AnalysedCompaction, Payoff | None]()

    def of(self, compaction: AnalysedCompaction | None) -> Payoff | None:
        return self._payoffs.latest(compaction) if compaction else None

    def changed_by_steps_from(self, number: int) -> list[AnalysedCompaction]:
        return list(self._payoffs.keys_from(number))

    def cut_back(self, number: int) -> None:
        self._payoffs.cut_back(number)

    def add(self, step: Step, compactions: CompactionIndex) -> None:
        """Credits each summary that the step works from, directly or through a later summary, with what it saved."""
        carried, attempts = compactions.carried_by(step), compactions.attempted_by(step)
        if not (carried or attempts) or not continues(step):
            return
        savings: dict[AnalysedCompaction, int] = {}
        for index in step.reply_charges:
            own = (attempt for attempt in reversed(attempts) if attempt.summary and attempt.charges)
            newest = next((attempt for attempt in own if attempt.charges[0] < index), carried)
            if newest is not None:
                for compaction, amount in self._savings(newest, step, index):
                    savings[compaction] = savings.get(compaction, 0) + amount
        for compaction, amount in savings.items():
            if payoff := self.of(compaction):
                self._payoffs.add(step.number, compaction, payoff.credited(amount))

    def _savings(self, newest: AnalysedCompaction, step: Step, index: int) -> Iterator[tuple[AnalysedCompaction, int]]:
        """Yields what each summary saved on one charge, newest first, until the context would not have fitted."""
        charge = step.bill.charges[index]
        if not charge.tokens.prompt:
            return
        is_first = newest not in self._payoffs
        if is_first:
            previous = newest.previous
            while previous is not None and previous not in self._payoffs:
                previous = previous.previous
            self._payoffs.add(step.number, newest, _start(newest, previous, step, index))
        payoff = self.of(newest)
        if payoff is None or charge.rates is None or charge.cost is None:
            return
        rate = payoff.swap.rate if is_first else _rate(payoff, charge.tokens, charge.rates)
        # The rebuild is booked as a cost, so the first call is compared as if it had not paid for it.
        amount = payoff.swap.spared + payoff.rebuild_cost if is_first else _price(payoff.dropped, rate)
        size = charge.tokens.prompt
        window = window_of(step.bill.prices.priced_as(charge.model), max(size, payoff.dropped + payoff.floor))
        while payoff is not None:
            size += payoff.dropped
            if window and size > window:
                self._mark_necessary(payoff, step)
                return
            yield payoff.compaction, amount
            payoff = self.of(payoff.earlier)
            amount = _price(payoff.dropped, rate) if payoff else 0

    def _mark_necessary(self, payoff: Payoff | None, step: Step) -> None:
        """Marks this summary and the older ones, which were needed all the more."""
        while payoff is not None and not payoff.necessary:
            # A summary that removed nothing made no room.
            if payoff.dropped > 0:
                self._payoffs.add(step.number, payoff.compaction, payoff._replace(necessary=True))
            payoff = self.of(payoff.earlier)


def window_of(model: str, reached: int) -> int | None:
    """Returns the model's context window. A context well beyond the listed one shows that the long one was in use."""
    listed = context_window(model)
    return max(listed, _LONG_WINDOW) if listed and reached > listed * 1.1 else listed


def _start(
    compaction: AnalysedCompaction, earlier: AnalysedCompaction | None, reader: Step, index: int
) -> Payoff | None:
    """Returns the payoff before any saving. `reader` is the first step to work from the summary."""
    charge, before = reader.bill.charges[index], compaction.tokens_before
    cost = compaction.estimate_likely or compaction.cost
    if before is None or cost is None or charge.cost is None or charge.rates is None:
        return None
    timeline, last = compaction.timeline, compaction.before

    def tokens_in(entries: Iterable[TimelineEntry]) -> int:
        return timeline.tokens.estimate(characters_in(entry.message for entry in entries), reader)

    measured = set(last.ending) if last else set(compaction.replaced)
    summariser = next((compaction.payer.bill.charges[paid].tokens for paid in compaction.charges), None)
    # The two measured contexts are a turn apart, and that turn would have been sent either way.
    if summariser and summariser.prompt >= before:
        before = summariser.prompt
    elif compaction.measured_before is None:
        before += tokens_in(timeline.at(p for p in compaction.replaced if p not in measured))
    known = {*measured, *compaction.replaced, *compaction.kept}
    fresh = (entry for entry in timeline.at(reader.seen) if entry.position not in known and not entry.is_summary)
    new_turn = 0 if reader is compaction.step else tokens_in(e for e in fresh if e.message.voice != "notice")
    floor = max(0, charge.tokens.prompt - new_turn)
    length = tokens_in(filter(None, [compaction.summary]))
    tail = before - summariser.prompt if summariser else tokens_in(timeline.at(compaction.kept))
    rate, instead = _without_swap(compaction, reader, charge.tokens, charge.rates, before - floor)
    swap = Swap(
        step=reader.number,
        charge=index,
        tail=min(tail, floor) if compaction.kept else 0,
        output=summariser.output if summariser else length,
        rate=rate,
        spared=instead - charge.cost.input - charge.cost.cache_read - charge.cost.cache_write,
    )
    # The floor is an estimate, but the summary is new and so lies beyond what this call could read from the cache.
    middle = max(floor - length // 2, min(charge.tokens.cache_read + length // 2, charge.tokens.prompt))
    return Payoff(compaction, earlier, before - floor, floor, middle, cost, charge.cost.cache_write, swap)


def _without_swap(
    compaction: AnalysedCompaction, step: Step, tokens: Tokens, rates: Rates, dropped: int
) -> tuple[float, int]:
    """The rate of the history in the first call after a swap, and the price of its prompt, had there been none."""
    last = compaction.before
    # Inside a server's tool loop, the context before is that of an earlier sampling step of the same call.
    if step is compaction.step and compaction.measured_before is not None:
        earlier = step.bill.charges[max(i for i in step.reply_charges if i < compaction.charges[0])].tokens
        alive = True
    elif last is not None and last.tokens is not None:
        earlier = last.tokens
        alive = last.call.model == step.call.model and caches.is_alive(last, step.call.started_at) is not False
    else:
        # Nothing is known of the call before, so the least is claimed.
        read = compaction.tokens_before or 0 if tokens.cache_read or tokens.cache_write else 0
        earlier, alive = Tokens(cache_read=read), True
    price = sum(Cost.of(caches.without_swap(tokens, earlier, dropped, is_alive=alive)._replace(output=0), rates))
    if 2 * (earlier.cache_read + earlier.cache_write) <= earlier.prompt:
        return rates.input, price
    return rates.cache_read if alive else caches.write_rate(tokens if tokens.cache_write else earlier, rates), price


def _rate(payoff: Payoff, tokens: Tokens, rates: Rates) -> float:
    """Returns the rate that the removed tokens would have had, which is that of the summary in their place."""
    if tokens.prompt < caches.ALWAYS_CACHEABLE and payoff.swap.rate != rates.input and not tokens.cache_write:
        # This prompt may just be too short to cache, which the long one was not.
        return rates.cache_read
    return caches.rate_at(payoff.middle, tokens, rates)


def _price(tokens: int, rate: float) -> int:
    return round(1000 * tokens * rate)
