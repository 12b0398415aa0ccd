"""Weighs what clearing old results cost a thread in cache writes against what the shorter prompts saved."""

from typing import NamedTuple

from compactview.analysis.costs.cache_breaks import clears_results
from compactview.analysis.costs.causes import CauseIndex, Explained, Prompt
from compactview.analysis.facts import Facts
from compactview.analysis.timeline import caches
from compactview.analysis.timeline.clearing import cleared_count
from compactview.analysis.timeline.steps import Step
from compactview.analysis.timeline.timeline import Timeline
from compactview.pricing.bills import Charge

# This overstates what most text takes, so that a doubtful clearing is taken to pay.
_BYTES_PER_TOKEN = 3


class ClearingBalance(NamedTuple):
    """A thread's clearings as far as some step. Money is in nano-dollars."""

    # The step of the first clearing.
    first: Step
    # The tokens that the prompt would have in addition, had nothing been cleared since the last summary.
    cleared_tokens: int = 0
    saved: int = 0
    # The clearings that made the cache be written again, what that cost, and the latest one's part of it.
    rewrites: int = 0
    paid: int = 0
    last_paid: int = 0


class Clearings:
    def __init__(self) -> None:
        self._after = Facts[Step, ClearingBalance]()
        self._by_first_step = Facts[Step, ClearingBalance]()

    def begun_by(self, step: Step) -> ClearingBalance | None:
        """Returns the latest balance of the thread whose first clearing is in this step."""
        return self._by_first_step.latest(step)

    def changed_by_steps_from(self, number: int) -> list[Step]:
        return list(self._by_first_step.keys_from(number))

    def cut_back(self, number: int) -> None:
        self._after.cut_back(number)
        self._by_first_step.cut_back(number)

    def add(self, step: Step, causes: CauseIndex, timeline: Timeline) -> None:
        for charge, explained in zip(step.bill.charges, causes.of(step), strict=True):
            if (previous := explained.previous) is None:
                continue
            balance = self._after.latest(previous.step)
            if explained.follows_swap:
                balance = balance and balance._replace(cleared_tokens=0)
            elif previous.step is not step and clears_results(previous.step, step):
                balance = balance or ClearingBalance(step)
                cleared = _newly_cleared_tokens(previous, step, charge, timeline)
                balance = balance._replace(cleared_tokens=balance.cleared_tokens + cleared)
            if balance is not None:
                balance = _after_charge(balance, charge, explained)
                self._after.add(step.number, step, balance)
                self._by_first_step.add(step.number, balance.first, balance)


def _newly_cleared_tokens(previous: Prompt, step: Step, charge: Charge, timeline: Timeline) -> int:
    """Returns the API's own count or, failing that, the larger of the measured drop and the size of the text."""
    now, before = (cleared_count(each.call, "cleared_input_tokens") for each in (step, previous.step))
    if now > before:
        return now - before
    size = sum(entry.message.size for entry in timeline.at(step.cleared.without(previous.step.cleared)))
    size += sum(max(0, entry.revises.message.size - entry.message.size) for entry in step.entries if entry.revises)
    return max(size // _BYTES_PER_TOKEN, previous.tokens.prompt + previous.tokens.output - charge.tokens.prompt)


def _after_charge(balance: ClearingBalance, charge: Charge, explained: Explained) -> ClearingBalance:
    causes, rates = explained.causes, charge.rates
    if rates is None:
        return balance
    if explained.break_reason == "cleared" and causes.cache_broken:
        paid = causes.cache_broken
        balance = balance._replace(rewrites=balance.rewrites + 1, paid=balance.paid + paid, last_paid=paid)
        rate = rates.cache_read
    elif causes.cache_expired or causes.cache_broken:
        # The cleared tokens would have been written again along with the rest.
        rate = caches.write_rate(charge.tokens, rates)
    else:
        rate = rates.cache_read if charge.tokens.cache_read else rates.input
    return balance._replace(saved=balance.saved + round(1000 * balance.cleared_tokens * rate))
