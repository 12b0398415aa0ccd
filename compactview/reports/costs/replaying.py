"""Replays every selected conversation under a list of settings, reading one conversation at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cache, lru_cache, partial
from itertools import groupby
from operator import itemgetter
from statistics import median_low
from typing import Any, NamedTuple

from django.db.models import BooleanField, ExpressionWrapper, OuterRef, Q, Subquery, TextField
from django.db.models.functions import Cast

from compactview.analysis.costs.payoffs import Swap, window_of
from compactview.analysis.costs.replays import NEVER, Caching, Settings, Track
from compactview.analysis.costs.tracks import (
    Recorded,
    Removal,
    Tariff,
    Usual,
    is_uncached,
    runs,
    track,
    with_sound_cache,
)
from compactview.history.usage import REPLY_TYPES, Tokens
from compactview.pricing.providers import is_other_model
from compactview.pricing.rates import Rates, list_rates, long_prompt_start
from compactview.reports.costs.clients import CLIENTS, Client, clients_of
from compactview.reports.selection import Selection
from compactview.store.derive.preferences import price_list
from compactview.store.models import Call, Payoff, UsageIteration

_NO_PAUSE = timedelta()
# Calls outside the selection still make the context grow, but cost nothing.
_UNSELECTED = Tariff(Rates(0, 0, 0, 0, 0), Rates(0, 0, 0, 0, 0), NEVER)
# The API's standard multiples of the input rate.
_USUAL_RATES = Rates(1, 5, 0.1, 1.25, 2)
# A summary that paid less than this share of the input rate has read the cache.
_MOSTLY_CACHED = 0.3
# The parts of a stored cost are each rounded to a nano-dollar.
_ROUNDING = 3


class Outcome(NamedTuple):
    """The result of a replay under one `Settings`, for one conversation or summed over many."""

    # The replayed cost minus the recorded one, so a saving is negative.
    change: int = 0
    compactions: int = 0
    # How many of the conversations are compacted a second time. Subagents do not count.
    compacted_twice: int = 0
    # The tokens of history that the calls sent. See `Replay.carried`.
    carried: int = 0

    @classmethod
    def sum(cls, outcomes: Iterable["Outcome"]) -> "Outcome":
        return cls(*map(sum, zip(*outcomes, strict=True)))


class Replayed(NamedTuple):
    """One conversation. Its figures cover only the selected calls."""

    id: str
    client: Client
    # What its replies and the summaries that they used cost, with the estimates for unrecorded summaries.
    paid: int
    outcomes: dict[Settings, Outcome]
    # The largest context that it would have reached without compaction.
    peak: int
    first_prompt: int
    # The least that one token of its preamble cost, over all the calls that sent it again.
    preamble_price: float
    is_uncached: bool
    # How often it broke the cache for each reason that its client's user could avoid.
    needless_breaks: Counter[str]


class _Steps(NamedTuple):
    by_agent: dict[str, list[Recorded]]
    # What their tokens and their summaries cost.
    paid: int
    needless_breaks: Counter[str]


class _Summary(NamedTuple):
    removal: Removal
    cost: int
    written_at: datetime | None


class Replayer:
    """Replays the selected conversations.

    With `uses_own_sizes=False`, every summary has its client's median size instead of its recorded one. That measures
    how accurate the replay is for conversations that were never compacted, where the median is all there is.
    """

    def __init__(self, selection: Selection, *, uses_own_sizes: bool = True) -> None:
        self._uses_own_sizes = uses_own_sizes
        self._selection, self._prices = selection, price_list()
        self._tariff = cache(self._listed)
        self._conversations = selection.conversations()
        self._clients = clients_of(self._conversations)
        self._summaries: dict[tuple[str, int, int], _Summary] = {}
        self._usual = {client: Usual(client.max_preamble) for client in CLIENTS}
        self._read_summaries()

    def replay(self, wanted: Sequence[Settings]) -> Iterator[Replayed]:
        for conversation, rows in groupby(self._rows(), itemgetter(0)):
            found = self._replay(conversation, self._clients[conversation], list(rows), wanted)
            if found.paid:
                yield found

    def _read_summaries(self) -> None:
        """Indexes the recorded summaries by the step that first used each, and finds each client's median sizes."""
        thread = Call.objects.filter(conversation=OuterRef("compaction__conversation"), context_tokens__gt=0)
        first = thread.filter(agent=OuterRef("compaction__call__agent")).order_by("step").values("context_tokens")
        rows = Payoff.objects.filter(compaction__conversation__in=self._conversations).values_list(
            *(f"compaction__{name}" for name in ("conversation", "trigger", "call__model")),
            _as_text("compaction__started_at"),
            *("dropped", "floor", "summary_cost", "swap", Subquery(first[:1])),
        )
        sizes: dict[Client, list[tuple[int, int]]] = defaultdict(list)
        shares: dict[Client, list[float]] = defaultdict(list)
        for conversation, trigger, model, time, dropped, floor, cost, stored, first_prompt in rows:
            swap, client, read = Swap(*stored), self._clients[conversation], dropped + floor
            moment = time and datetime.fromisoformat(time)
            rates = self._tariff(model, _day(moment)).at(read).times(self._prices.factor)
            share = _uncached_share(cost, read - swap.tail, swap.output, rates)
            removal = Removal(dropped, floor, swap, is_manual=trigger == "manual", uncached_share=share)
            self._summaries[conversation, swap.step, swap.charge] = _Summary(removal, cost, moment)
            if dropped > 0:
                added = floor - swap.tail - min(first_prompt or 0, client.max_preamble)
                sizes[client].append((max(added, swap.output), swap.output))
            # Only a summary that had a warm cache shows whether the client's summaries read it.
            if swap.rate < _MOSTLY_CACHED * rates.input:
                shares[client].append(min(1, share))
        for client, pairs in sizes.items():
            added, output = map(median_low, zip(*pairs, strict=True))
            self._usual[client] = Usual(client.max_preamble, added, output, median_low(shares[client] or [0]))

    def _rows(self) -> Iterator[Any]:
        # If every call is selected, the primary key serves as True, since Django would convert a constant in each row.
        is_selected: Any = "pk"
        if self._selection.cuts_conversations:
            is_selected = ExpressionWrapper(Q(pk__in=self._selection.iterations().values("pk")), BooleanField())
        replies = UsageIteration.objects.filter(
            conversation__in=self._conversations, purpose=UsageIteration.Purpose.REPLY, type__in=REPLY_TYPES
        )
        columns = ("call__step", "index", "call__agent", _as_text("call__started_at"), "cost", "cause_output")
        ordered = replies.order_by("conversation", "call__step", "index")
        rows = ordered.values_list("conversation", "model", *columns, "break_reason", is_selected, *Tokens._fields)
        return rows.iterator()

    def _replay(self, conversation: str, client: Client, rows: list[Any], wanted: Sequence[Settings]) -> Replayed:
        threads, paid, needless_breaks = self._steps(conversation, client, rows)
        # Other models' caches follow other rules, so no change to them is priced.
        is_claude = not any(is_other_model(self._prices.priced_as(model)) for model in {row[1] for row in rows})
        changes_caching = is_claude and any(settings.caching for settings in wanted)
        peak, outcomes = 0, [Outcome(-paid)] * len(wanted)
        for agent, steps in threads.items():
            for run in runs(steps):
                tracks = self._tracks(run, client, changes_caching, is_subagent=bool(agent))
                peak = max(peak, tracks[0].peak)
                replays = (tracks[settings.caching].replay(settings) for settings in wanted)
                outcomes = [
                    Outcome(change + cost, compactions + more, twice or int(repeats > 0 and not agent), carried + sent)
                    for (change, compactions, twice, carried), (cost, more, repeats, sent) in zip(
                        outcomes, replays, strict=True
                    )
                ]
        main = threads.get("", [])
        return Replayed(
            conversation,
            client,
            paid,
            dict(zip(wanted, outcomes, strict=True)),
            peak,
            first_prompt=main[0].tokens.prompt if main else 0,
            preamble_price=_preamble_price(main),
            is_uncached=is_uncached(main),
            needless_breaks=needless_breaks,
        )

    def _tracks(self, run: list[Recorded], client: Client, changes_caching: bool, is_subagent: bool) -> list[Track]:
        """Returns the track for each level of `Caching`."""
        prepared = partial(track, usual=self._usual[client], uses_own_sizes=self._uses_own_sizes)
        plain = prepared(run)
        if not changes_caching:
            return [plain] * len(Caching)
        steps = with_sound_cache(run)
        sound = plain if steps is run else prepared(steps)
        is_hourly = client.caches_subagents_alike or not is_subagent
        return [plain, sound, prepared(steps, has_hourly_cache=True) if is_hourly else sound]

    def _steps(self, conversation: str, client: Client, rows: list[Any]) -> _Steps:
        threads: dict[str, list[Recorded]] = defaultdict(list)
        moments: dict[str, datetime | None] = {}
        paid, breaks = 0, Counter[str]()
        all_tokens = [Tokens._make(row[-5:]) for row in rows]
        reached = max(tokens.prompt for tokens in all_tokens)
        windows = {model: self._window(model, reached) for model in {row[1] for row in rows}}
        for row, tokens in zip(rows, all_tokens, strict=True):
            _, model, step, index, agent, time, cost, output_cost, break_reason, is_wanted = row[:-5]
            if not tokens.prompt:
                continue
            tariff, removal, moment = _UNSELECTED, None, time and datetime.fromisoformat(time)
            if is_wanted and cost is not None:
                tariff, without_fees = _as_billed(self._tariff(model, _day(moment)), tokens, cost, output_cost)
                paid += without_fees
            is_selected = tariff is not _UNSELECTED
            if summary := self._summaries.get((conversation, step, index)):
                removal = summary.removal._replace(pause_after=_between(summary.written_at, moment))
                paid += summary.cost * is_selected
            if is_needless := is_selected and break_reason in client.avoid_break:
                breaks[break_reason] += 1
            pause = _between(moments.get(agent), moment)
            threads[agent].append(Recorded(tokens, tariff, windows[model], pause, is_selected, removal, is_needless))
            moments[agent] = moment
        return _Steps(threads, paid, breaks)

    def _listed(self, model: str, day: date) -> Tariff:
        model = self._prices.priced_as(model)
        if own := self._prices.rates.get(model):
            return Tariff(own, own, NEVER)
        rates, start = list_rates(model, day) or _USUAL_RATES, long_prompt_start(model, day)
        long_rates = list_rates(model, day, prompt=start + 1) if start else None
        return Tariff(rates, long_rates or rates, start or NEVER)

    def _window(self, model: str, reached: int) -> int:
        return max(window_of(self._prices.priced_as(model), reached) or NEVER, reached)


def _as_billed(tariff: Tariff, tokens: Tokens, cost: int, output_cost: int) -> tuple[Tariff, int]:
    """Returns the rates that a call was billed at, and its cost without fees. The store keeps only the costs.

    The listed rates are scaled by what its output cost, which accounts for any discount, tier, speed or region.
    """
    rates, (plain, output, read, written, hourly) = tariff.at(tokens.prompt), tokens
    on_output = 1000 * output * rates.output
    on_writes = (written - hourly) * rates.cache_write + hourly * rates.cache_write_1h
    listed = on_output + 1000 * (plain * rates.input + read * rates.cache_read + on_writes)
    if not listed or abs(listed - cost) < _ROUNDING:
        return tariff, round(listed)
    factor = round(output_cost / on_output if on_output else cost / listed, 6)
    return _scaled(tariff, factor), round(listed * factor)


@lru_cache(maxsize=1024)
def _scaled(tariff: Tariff, factor: float) -> Tariff:
    return Tariff(tariff.rates.times(factor), tariff.long_rates.times(factor), tariff.long_prompt)


def _as_text(time_field: str) -> Cast:
    """Django takes several times as long to convert a time as `datetime.fromisoformat` takes to read its text."""
    return Cast(time_field, TextField())


def _uncached_share(cost: int, read: int, written: int, rates: Rates) -> float:
    """Returns the fraction of the input rate that a summary paid for its prompt, or 0 if it read the cache."""
    share = (cost / 1000 - written * rates.output) / (read * rates.input) if read > 0 and rates.input else 0
    return share if share > _MOSTLY_CACHED else 0


def _day(moment: datetime | None) -> date:
    return (moment or datetime.now(UTC)).date()


def _between(earlier: datetime | None, later: datetime | None) -> timedelta:
    return later - earlier if earlier and later else _NO_PAUSE


def _preamble_price(steps: Sequence[Recorded]) -> float:
    return 1000 * sum(step.tariff.rates.cache_read for step in steps[1:])
