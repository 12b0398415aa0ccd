"""What each summary saved, against the same conversation with no compaction at all.

A summary removes some tokens once, and every later call that descends from it is spared those tokens. A later summary
removes others, so no token is claimed twice, and the nets add up to the whole difference.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from compactview.analysis import caches
from compactview.analysis.compactions import Compaction
from compactview.analysis.estimates import CHARACTERS_PER_TOKEN
from compactview.analysis.steps import Entry, Step
from compactview.history.content import full_text
from compactview.history.usage import Tokens
from compactview.pricing.bills import Charge, Cost
from compactview.pricing.rates import context_window

# The curve holds every call up to here, and then a point whenever the count has grown by a twentieth.
_DENSE_CALLS = 40


@dataclass(slots=True, eq=False)
class Payoff:
    compaction: Compaction
    earlier: "Payoff | None"
    # The tokens that it removed, and the size of what it left: system prompt, summary and kept tail.
    dropped: int
    floor: int
    # The summary's cost, which may be an estimate, and the cache write of the first call after it.
    summary_cost: int
    rebuild_cost: int
    saving: int = 0
    calls: int = 0
    # After how many calls the saving first covered the cost.
    break_even: int | None = None
    # Without it and those after it, some later context would not have fitted the window.
    necessary: bool = False
    curve: list[tuple[int, int]] = field(default_factory=list)

    @property
    def net(self) -> int:
        return self.saving - self.summary_cost - self.rebuild_cost

    def credit(self, amount: int) -> None:
        self.saving += amount
        self.calls += 1
        if self.break_even is None and self.net >= 0:
            self.break_even = self.calls
        if self.calls <= _DENSE_CALLS or self.calls == self.break_even or self.calls * 20 >= self.curve[-1][0] * 21:
            self.curve.append((self.calls, self.net))


class Payoffs:
    def __init__(self) -> None:
        self.changed: dict[Compaction, Payoff] = {}
        # None for one that cannot be worked out: a size or a price is unknown.
        self._known: dict[Compaction, Payoff | None] = {}

    def add(self, step: Step) -> None:
        if not step.ordinary or not (step.carried or step.attempts):
            return
        savings: dict[Payoff, int] = {}
        for index in step.reply_charges:
            own = (attempt for attempt in reversed(step.attempts) if attempt.summary and attempt.charges)
            newest = next((attempt for attempt in own if attempt.charges[0] < index), step.carried)
            if newest is not None:
                for payoff, amount in self._savings(newest, step, step.bill.charges[index]):
                    savings[payoff] = savings.get(payoff, 0) + amount
        for payoff, amount in savings.items():
            payoff.credit(amount)
            self.changed[payoff.compaction] = payoff

    def _savings(self, newest: Compaction, step: Step, charge: Charge) -> Iterator[tuple[Payoff, int]]:
        is_first = newest not in self._known
        if is_first:
            previous = newest.previous
            while previous is not None and previous not in self._known:
                previous = previous.previous
            earlier = self._known[previous] if previous else None
            self._known[newest] = _start(newest, earlier, step, charge)
        payoff = self._known[newest]
        if payoff is None or charge.rates is None or charge.cost is None:
            return
        rate, bonus = _first_rate(payoff, step, charge) if is_first else (_rate(payoff, charge), 0)
        window, size = context_window(step.bill.prices.priced_as(charge.model)), charge.tokens.prompt
        while payoff is not None:
            size += payoff.dropped
            if window and size > window:
                # Older ones were needed all the more, and were marked when they first stopped fitting.
                while payoff is not None and not payoff.necessary:
                    payoff.necessary = True
                    self.changed[payoff.compaction] = payoff
                    payoff = payoff.earlier
                return
            yield payoff, round(1000 * payoff.dropped * rate) + bonus
            payoff, bonus = payoff.earlier, 0


def _start(compaction: Compaction, earlier: Payoff | None, reader: Step, charge: Charge) -> Payoff | None:
    before, cost = compaction.tokens_before, _summary_cost(compaction)
    if before is None or cost is None or charge.cost is None:
        return None
    timeline, last = compaction.timeline, compaction.before
    measured = set(last.ending) if last else set(compaction.replaced)
    # The two measured contexts are a turn apart, and that turn would have been sent either way.
    unmeasured = _tokens(timeline.at(p for p in compaction.replaced if p not in measured))
    if compaction.measured_before is None:
        summarised = [compaction.payer.bill.charges[index].tokens.prompt for index in compaction.charges[:1]]
        before = max([before + unmeasured, *summarised])
    known = {*measured, *compaction.replaced, *compaction.kept}
    fresh = (entry for entry in timeline.at(reader.seen) if entry.position not in known and not entry.is_summary)
    new_turn = 0 if reader is compaction.step else _tokens(e for e in fresh if e.message.voice != "notice")
    floor = max(0, charge.tokens.prompt - new_turn)
    return Payoff(compaction, earlier, before - floor, floor, cost, charge.cost.cache_write)


def _summary_cost(compaction: Compaction) -> int | None:
    estimate, last = compaction.estimate, compaction.before
    if estimate is None:
        return compaction.cost
    warm = last and caches.cached_tokens(last) and caches.is_alive(last, compaction.step.call.started_at) is not False
    return estimate.low if warm else estimate.high


def _tokens(entries: Iterable[Entry]) -> int:
    return sum(len(full_text(entry.message)) for entry in entries) // CHARACTERS_PER_TOKEN


def _rate(payoff: Payoff, charge: Charge) -> float:
    """The removed tokens would have stood where the summary stands, and been billed as it was."""
    assert charge.rates is not None
    tokens = charge.tokens
    if tokens.cache_read and 10 * tokens.cache_read >= 9 * payoff.floor:
        return charge.rates.cache_read
    return _write_rate(charge) if tokens.cache_write else charge.rates.input


def _first_rate(payoff: Payoff, step: Step, charge: Charge) -> tuple[float, int]:
    """The swap broke the cache, so the call before tells the rate. Also what the rebuilt part would have cost."""
    assert charge.rates is not None
    assert charge.cost is not None
    last, tokens = payoff.compaction.before, charge.tokens
    alive = last and last.call.model == step.call.model and caches.is_alive(last, step.call.started_at) is not False
    if not (last and alive and caches.cached_tokens(last)):
        return _write_rate(charge) if tokens.cache_write else charge.rates.input, charge.cost.cache_write
    rebuilt = min(tokens.cache_write, max(0, payoff.floor - tokens.cache_read))
    instead = Cost.of(Tokens(cache_read=rebuilt), charge.rates).cache_read
    return charge.rates.cache_read, instead + round(1000 * (tokens.cache_write - rebuilt) * _write_rate(charge))


def _write_rate(charge: Charge) -> float:
    assert charge.rates is not None
    return charge.rates.cache_write_1h if charge.tokens.cache_write_1h else charge.rates.cache_write
