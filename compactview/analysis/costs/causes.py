"""Splits the cost of each charge by cause, without remainder.

A prompt is compared with the one before it on its thread, by measured sizes alone. It opens with the thread's first
context, goes on with the rest of the previous prompt, and ends with what is new. The API bills the same tokens, in the
same order, as cache reads, then cache writes, then plain input. So each cause is the price of one range of tokens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from operator import add, attrgetter, sub
from typing import NamedTuple

from compactview.analysis.compactions.compaction import AnalysedCompaction, CompactionIndex
from compactview.analysis.costs.cache_breaks import break_reason
from compactview.analysis.facts import Facts
from compactview.analysis.timeline import caches
from compactview.analysis.timeline.steps import Step
from compactview.history.usage import REPLY_TYPES, Tokens
from compactview.pricing.bills import Charge


@dataclass(frozen=True, slots=True)
class Causes:
    """Nano-dollars by cause. The names are the keys of `causes_usd` in the report."""

    output: int = 0
    new_content: int = 0
    preamble: int = 0
    history: int = 0
    cache_expired: int = 0
    cache_broken: int = 0
    summaries: int = 0
    cache_rebuilds: int = 0
    other: int = 0

    def __iter__(self) -> Iterator[int]:
        return iter(_amounts(self))

    def __add__(self, other: "Causes") -> "Causes":
        return Causes(*map(add, self, other))

    def __sub__(self, other: "Causes") -> "Causes":
        return Causes(*map(sub, self, other))

    def columns(self) -> dict[str, int]:
        return dict(zip(CAUSE_COLUMNS.values(), self, strict=True))


# The column of the stored tables that holds each cause.
CAUSE_COLUMNS = {field.name: f"cause_{field.name}" for field in fields(Causes)}
_amounts = attrgetter(*CAUSE_COLUMNS)


class Prompt(NamedTuple):
    """The latest prompt of a thread, as far as the next one is compared with it."""

    step: Step
    model: str
    tokens: Tokens
    # How many of its tokens are the thread's first context.
    preamble: int
    # The compaction whose summary it works from.
    summary: AnalysedCompaction | None
    # When the thread last used the cache, and how long the cache lives after that.
    used_at: datetime | None
    cache_life: timedelta


class Explained(NamedTuple):
    """One charge, split by cause. An unpriced charge has only zeros."""

    causes: Causes
    # The prompt that it was compared with. None for a thread's first, and for a charge that is not for a reply.
    previous: Prompt | None = None
    # If it paid for a broken cache, and the log shows why: a key of `cache_breaks.BREAK_REASONS`.
    break_reason: str = ""
    # Whether it is the first to work from a new summary.
    follows_swap: bool = False


class CauseIndex:
    """The causes of every charge in a conversation."""

    def __init__(self) -> None:
        self._explained = Facts[Step, Explained]()
        self._prompts = Facts[Step, Prompt]()

    def of(self, step: Step) -> Sequence[Explained]:
        """Returns one item for each charge in the step's bill."""
        return self._explained.all(step)

    def prompt_after(self, step: Step) -> Prompt | None:
        """Returns the latest measured prompt on the step's thread, which is its own if it has one."""
        return self._prompts.latest(step)

    def cut_back(self, number: int) -> None:
        self._explained.cut_back(number)
        self._prompts.cut_back(number)

    def add(self, step: Step, compactions: CompactionIndex) -> None:
        carried = compactions.carried_by(step)
        parent = step.source or (carried and (carried.before or carried.step))
        prompt = self.prompt_after(parent) if parent else None
        for index, charge in enumerate(step.bill.charges):
            if step.summarises or charge.type == "compaction":
                explained = Explained(_as_summary(charge))
            elif charge.type not in REPLY_TYPES or not charge.tokens.prompt:
                explained = Explained(_without_previous(charge, is_first=False))
            else:
                summary = _own_summary(step, index, compactions) or carried
                explained = _explain(step, charge, prompt, summary)
                prompt = _next_prompt(step, charge, prompt, summary)
            self._explained.add(step.number, step, explained)
        if prompt is not None:
            if step.ordinary and step.call.is_recorded:
                # A call whose usage is missing has still kept the cache alive.
                prompt = prompt._replace(used_at=step.call.started_at)
            self._prompts.add(step.number, step, prompt)


def _own_summary(step: Step, index: int, compactions: CompactionIndex) -> AnalysedCompaction | None:
    """Returns the latest compaction that this step's response made before the charge with this index."""
    made = (each for each in reversed(compactions.attempted_by(step)) if each.summary)
    return next((each for each in made if not each.charges or each.charges[0] < index), None)


def _next_prompt(step: Step, charge: Charge, previous: Prompt | None, summary: AnalysedCompaction | None) -> Prompt:
    tokens = charge.tokens
    preamble = min(previous.preamble, tokens.prompt) if previous else tokens.prompt
    life = previous.cache_life if previous and not tokens.cache_write else caches.life_of(tokens)
    return Prompt(step, charge.model, tokens, preamble, summary, step.call.started_at, life)


def _as_summary(charge: Charge) -> Causes:
    cost = charge.cost
    return Causes(summaries=sum(cost) - cost.searches, other=cost.searches) if cost else Causes()


def _without_previous(charge: Charge, *, is_first: bool) -> Causes:
    """Splits a charge that has no prompt to be compared with, because it is the first or its place is unknown."""
    cost = charge.cost
    if cost is None:
        return Causes()
    new = cost.input + cost.cache_read + cost.cache_write if is_first else 0
    return Causes(output=cost.output, new_content=new, other=sum(cost) - cost.output - new)


def _explain(step: Step, charge: Charge, previous: Prompt | None, summary: AnalysedCompaction | None) -> Explained:
    tokens = charge.tokens
    if summary is not None and (previous is None or previous.summary is not summary):
        # The summary has taken the place of the history, so only the preamble is sent again.
        repeated = previous.preamble if previous else 0
        return Explained(
            _split(charge, repeated, repeated, tokens.prompt, "cache_rebuilds"), previous, follows_swap=True
        )
    if previous is None:
        # A subagent's first call is known as such even where its messages are incomplete.
        is_first = step.source is None and (step.complete or bool(step.call.agent))
        return Explained(_without_previous(charge, is_first=is_first))

    moment = step.call.started_at
    expired = bool(moment and previous.used_at and moment - previous.used_at > previous.cache_life)
    cached = previous.tokens.cache_read + previous.tokens.cache_write if caches.is_predictable(step) else 0
    causes = _split(
        charge, previous.preamble, previous.tokens.prompt, cached, "cache_expired" if expired else "cache_broken"
    )
    if not causes.cache_broken:
        return Explained(causes, previous)
    return Explained(causes, previous, "model" if charge.model != previous.model else break_reason(previous.step, step))


def _split(charge: Charge, preamble: int, repeated: int, rewritten: int, cause_of_rewrite: str) -> Causes:
    """Splits a charge at three token positions: the ends of the preamble, the history and what counts as rewritten.

    A rewritten token keeps the price of a cache read in its own cause. Only the rest goes to `cause_of_rewrite`.
    """
    tokens, cost, rates = charge.tokens, charge.cost, charge.rates
    if cost is None or rates is None:
        return Causes()

    def surcharge(end: int) -> int:
        written = max(0, min(end, rewritten, tokens.cache_read + tokens.cache_write) - tokens.cache_read)
        return max(0, _share(cost.cache_write, written, tokens.cache_write) - round(1000 * written * rates.cache_read))

    def price(end: int) -> int:
        """Returns what the prompt's tokens up to this position cost, without the surcharge for rewriting."""
        return (
            _share(cost.cache_read, end, tokens.cache_read)
            + _share(cost.cache_write, end - tokens.cache_read, tokens.cache_write)
            + _share(cost.input, end - tokens.cache_read - tokens.cache_write, tokens.input)
            - surcharge(end)
        )

    to_preamble, to_history = price(preamble), price(repeated)
    return Causes(
        output=cost.output,
        preamble=to_preamble,
        history=to_history - to_preamble,
        new_content=price(tokens.prompt) - to_history,
        other=cost.searches,
        **{cause_of_rewrite: surcharge(tokens.prompt)},
    )


def _share(cost: int, tokens: int, of: int) -> int:
    return cost * max(0, min(tokens, of)) // of if of else 0
