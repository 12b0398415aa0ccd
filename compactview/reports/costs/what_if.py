"""What a selection would have cost under other triggers and tails, against what was paid."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

from django.db.models import Count

from compactview.analysis.costs.replays import AS_RECORDED, Settings
from compactview.reports.costs.ledger import Ledger
from compactview.reports.costs.replaying import Outcome, Replayer
from compactview.reports.selection import Selection

TRIGGERS = tuple(1000 * size for size in (50, 60, 80, 100, 120, 150, 180, 220, 260, 300, 400, 600, 800))
# None stands for the tail that each conversation keeps today.
TAILS = (None, 0, 10_000, 30_000)


class Today(NamedTuple):
    """The commonest trigger in the requests or, where most name none, the median context at automatic summaries."""

    trigger: int
    # How many summaries it is inferred from, or 0 if the requests name it.
    summaries: int = 0


class Point(NamedTuple):
    trigger: int
    cost: int
    # The cost as a share of what was paid, less one.
    change: float
    compactions: int
    compacted_twice: int


@dataclass(frozen=True)
class WhatIf:
    # The ledger's total, and the likely cost of the summaries that it lacks.
    recorded: int
    estimated: int
    conversations: int
    calls: int
    unpriced_calls: int
    peak: int
    today: Today | None
    outcomes: dict[Settings, Outcome]
    # What was paid for the conversations that have a compaction, the only ones on which the replay can be wrong.
    paid_where_compacted: int

    @property
    def paid(self) -> int:
        return self.recorded + self.estimated

    @property
    def as_recorded(self) -> Outcome:
        return self.outcomes[AS_RECORDED]

    @property
    def error(self) -> float | None:
        """By what share the replay misses the cost of compacted conversations when it compacts where they did."""
        return self.as_recorded.change / self.paid_where_compacted if self.paid_where_compacted else None

    def cost(self, settings: Settings) -> int:
        return self.paid + self.outcomes[settings].change

    def curve(self, tail: int | None = None) -> list[Point]:
        """Returns a point for today's trigger, and for the standard ones up to the first that nothing reaches.

        Triggers so low that the agent would compact almost constantly are left out, because their cost would dwarf
        the rest of the chart.
        """
        highest = next((trigger for trigger in TRIGGERS if trigger >= self.peak), TRIGGERS[-1])
        return [
            Point(trigger, self.cost(settings), found.change / self.paid, found.compactions, found.compacted_twice)
            for settings, found in self.outcomes.items()
            if (trigger := settings.trigger) and settings.tail == tail and self.conversations
            if (trigger <= highest and not self._loops(found)) or (self.today and trigger == self.today.trigger)
        ]

    def _loops(self, found: Outcome) -> bool:
        is_dear = found.compactions > self.as_recorded.compactions and 2 * found.change > self.paid
        return 3 * found.compactions > self.calls or (is_dear and 10 * found.compactions > self.calls)


def what_if(selection: Selection, tails: Sequence[int | None] = TAILS) -> WhatIf:
    totals, today = Ledger(selection).totals, todays_trigger(selection)
    triggers = sorted({*TRIGGERS, today.trigger} if today else TRIGGERS)
    wanted = [Settings(trigger, tail) for tail in tails for trigger in triggers if 2 * (tail or 0) < trigger]
    wanted.append(AS_RECORDED)
    replayed = list(Replayer(selection).replay(wanted))
    return WhatIf(
        recorded=totals.priced_cost,
        estimated=totals.estimate_likely,
        conversations=len(replayed),
        calls=totals.calls,
        unpriced_calls=totals.unpriced_calls,
        peak=max((each.peak for each in replayed), default=0),
        today=today,
        outcomes={settings: Outcome.sum(each.outcomes[settings] for each in replayed) for settings in wanted},
        paid_where_compacted=sum(each.paid for each in replayed if each.outcomes[AS_RECORDED].compactions),
    )


def todays_trigger(selection: Selection, among: Container[str] | None = None) -> Today | None:
    """`among` narrows this to the conversations with these ids."""
    calls = selection.calls().exclude(context_tokens=None).values_list("conversation", "trigger").annotate(Count("pk"))
    counts: Counter[int | None] = Counter()
    for conversation, trigger, count in calls:
        if among is None or conversation in among:
            counts[trigger] += count
    named = {trigger: count for trigger, count in counts.items() if trigger}
    # A person's /compact says nothing of where the client compacts by itself.
    automatic = selection.compactions().exclude(payoff=None).exclude(trigger="manual")
    sizes = [
        dropped + floor
        for conversation, dropped, floor in automatic.values_list("conversation", "payoff__dropped", "payoff__floor")
        if among is None or conversation in among
    ]
    if named and (not sizes or sum(named.values()) >= counts[None]):
        return Today(max(sorted(named), key=named.__getitem__))
    size = round(median_low(sizes), -3) if sizes else 0
    return Today(size, len(sizes)) if size else None
