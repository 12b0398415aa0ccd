"""A selection's conversations, replayed under other triggers and tails."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import accumulate
from statistics import median_low

from django.db.models import F

from compactview.analysis.costs.payoffs import Swap, window_of
from compactview.analysis.costs.replays import Recorded, Removal, Replay, Track, tracks
from compactview.history.usage import REPLY_TYPES, Tokens
from compactview.pricing.bills import Cost
from compactview.pricing.rates import Rates, list_rates
from compactview.reports.selection import Selection
from compactview.store.derive.preferences import price_list
from compactview.store.models import Payoff, UsageIteration

MAX_CONVERSATIONS = 500
MAX_CALLS = 10_000
TRIGGERS = tuple(1000 * size for size in (30, 40, 50, 60, 80, 100, 120, 150, 180, 220, 260, 300, 400, 600, 800))
# None stands for the tail that each conversation keeps today.
TAILS = (None, 0, 10_000, 30_000)


@dataclass(frozen=True)
class WhatIf:
    tracks: Sequence[Track]
    # How many conversations were selected, how many of those have every call priced, and how many are replayed.
    selected: int
    priced: int
    replayed: int
    # Whether the first conversation alone has more than `MAX_CALLS` calls, so that only its start is replayed.
    is_cut_short: bool
    # What the replayed replies and their summaries really cost.
    recorded: Replay
    # The commonest trigger in the requests. Where most name none, the median context at which summaries were written.
    today: int | None
    today_is_inferred: bool

    @property
    def unpriced(self) -> int:
        return self.selected - self.priced

    @property
    def triggers(self) -> list[int]:
        """The triggers worth trying: today's, and the standard ones up to the first that no conversation reaches."""
        peak = max((track.peak for track in self.tracks), default=0)
        useful = TRIGGERS[: sum(trigger < peak for trigger in TRIGGERS) + 1]
        return sorted({*useful, self.today or useful[0]})

    @property
    def tails(self) -> list[int | None]:
        return [tail for tail in TAILS if tail != 0 or any(track.tail for track in self.tracks)]

    def replay(self, trigger: int, tail: int | None = None) -> Replay:
        replays = [track.replay(trigger, tail) for track in self.tracks]
        return Replay(sum(replay.cost for replay in replays), sum(replay.compactions for replay in replays))

    def curve(self, tail: int | None) -> dict[int, Replay]:
        """Return the replay for each trigger.

        Triggers so low that the agent would compact almost constantly are left out, because their cost would dwarf
        the rest of the chart. Today's trigger is exempt from that.
        """
        calls = sum(len(track.turns) for track in self.tracks)
        curve = {trigger: self.replay(trigger, tail) for trigger in self.triggers if 2 * (tail or 0) < trigger}
        return {size: at for size, at in curve.items() if 3 * at.compactions <= calls or size == self.today}


def what_if(selection: Selection) -> WhatIf:
    selected = selection.conversations()
    priced = selected.filter(unpriced_calls=0, calls__gt=F("calls_without_usage"))
    # Ids are hashes, so the first ones are a fair sample, and the same one each time.
    candidates = list(priced.order_by("pk").values_list("pk", "calls")[:MAX_CONVERSATIONS])
    totals = accumulate(calls for _, calls in candidates)
    fitting = sum(total <= MAX_CALLS for total in totals)
    chosen = [pk for pk, _ in candidates[: max(1, fitting)]]

    removals, costs = {}, {}
    payoffs = Payoff.objects.filter(compaction__conversation__in=chosen, compaction__call__step__lte=MAX_CALLS)
    columns = ("compaction__conversation", "dropped", "floor", "summary_cost", "swap")
    for conversation, dropped, floor, summary_cost, stored in payoffs.values_list(*columns):
        swap = Swap(*stored)
        key = (conversation, swap.step, swap.charge)
        removals[key], costs[key] = Removal(dropped, floor, swap), summary_cost

    lines: dict[tuple[str, str], list[Recorded]] = defaultdict(list)
    triggers: Counter[int] = Counter()
    cost, sizes, prices = 0, [], _Prices()
    replies = UsageIteration.objects.filter(
        conversation__in=chosen, call__step__lte=MAX_CALLS, purpose=UsageIteration.Purpose.REPLY, type__in=REPLY_TYPES
    )
    rows = replies.order_by("conversation", "call__step", "index").values_list(
        "conversation", "call__step", "index", "call__agent", "call__trigger", "model", "cost", *Tokens._fields
    )
    for conversation, step, index, agent, trigger, model, paid, *counts in rows:
        tokens, key = Tokens(*counts), (conversation, step, index)
        if not tokens.prompt or paid is None:
            continue
        removal = removals.get(key)
        lines[conversation, agent].append(prices.recorded(model, tokens, paid, removal))
        cost += paid + costs.get(key, 0)
        if removal:
            sizes.append(removal.dropped + removal.floor)
        if trigger:
            triggers[trigger] += 1

    is_usual = not sizes or 2 * triggers.total() >= sum(map(len, lines.values()))
    today = max(sorted(triggers), key=triggers.__getitem__) if triggers and is_usual else None
    return WhatIf(
        tracks=[track for line in lines.values() for track in tracks(line)],
        selected=selected.count(),
        priced=priced.count(),
        replayed=len(chosen),
        is_cut_short=bool(chosen) and not fitting,
        recorded=Replay(cost, len(sizes)),
        today=today or (round(median_low(sizes), -3) if sizes else None) or None,
        today_is_inferred=not today,
    )


class _Prices:
    """Recovers the rates that a call was billed at, since the store keeps only its cost.

    The model's rates are scaled until they give that cost, which accounts for any discount, tier or region.
    """

    # The API's standard multiples of the input rate.
    _USUAL = Rates(1, 5, 0.1, 1.25, 2)

    def __init__(self) -> None:
        self._own = price_list()
        self._rates = cache(self._listed)

    def recorded(self, model: str, tokens: Tokens, cost: int, removal: Removal | None) -> Recorded:
        rates = self._rates(model)
        listed = sum(Cost.of(tokens, rates))
        scaled = rates if listed in (0, cost) else rates.times(cost / listed)
        return Recorded(tokens, scaled, cost, window_of(self._own.priced_as(model), tokens.prompt), removal)

    def _listed(self, model: str) -> Rates:
        model, today = self._own.priced_as(model), datetime.now(UTC).date()
        return self._own.rates.get(model) or list_rates(model, today) or self._USUAL
