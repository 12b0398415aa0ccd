"""The actions that the replay prices: better use of the cache, another trigger, and compacting before a break.

Each is replayed on top of those before it that pay, and is credited only with what it adds. The cache comes first
because it costs no detail.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

from compactview.analysis.costs.cache_breaks import BREAK_REASONS
from compactview.analysis.costs.replays import AS_RECORDED, SIZE_BEFORE_BREAK, Caching, Settings
from compactview.history.text import counted
from compactview.reports.costs.actions.action import CONTEXT_CAUSES, Action, about, link_to
from compactview.reports.costs.actions.losses import describe_losses
from compactview.reports.costs.replaying import Outcome, Replayed
from compactview.reports.costs.what_if import TRIGGERS, todays_trigger
from compactview.reports.selection import Selection

WANTED = [
    Settings(trigger, None, before_breaks, caching)
    for trigger, before_breaks, caching in product((None, *TRIGGERS), (False, True), Caching)
]
# Shares of what was paid. Another trigger changes every long conversation, so it has to save more than a little.
LEAST_SAVING, _LEAST_FROM_TRIGGER = 0.01, 0.03
# The highest trigger that gives this share of the best saving is recommended, since it compacts least.
_GOOD_ENOUGH = 0.8
_COMPACTING_CAUSES = (*CONTEXT_CAUSES, "summaries", "cache_rebuilds")


class SettingsAdvice:
    """The advice for the conversations of one client. `wasted` is what findings have claimed in each of them."""

    def __init__(self, selection: Selection, replayed: Sequence[Replayed], wasted: Counter[str]) -> None:
        self._selection, self._replayed, self._wasted = selection, replayed, wasted
        self._client, self._paid = replayed[0].client, sum(each.paid for each in replayed)
        self._chosen = AS_RECORDED

    def actions(self) -> Iterator[Action]:
        yield from self._sound_cache()
        yield from self._hourly_cache()
        yield from self._trigger()
        yield from self._before_breaks()

    def history_left(self) -> dict[str, float]:
        """Returns the share of each conversation's history that is still sent after the actions so far."""
        return {
            each.id: min(1, each.outcomes[self._chosen].carried / max(1, each.outcomes[AS_RECORDED].carried))
            for each in self._replayed
        }

    def _saved_in(self, conversation: Replayed, settings: Settings) -> int:
        # The replay's own error is never taken for a saving. With another trigger, it is not known to recur.
        error = conversation.outcomes[AS_RECORDED].change
        saved = (min(0, error) if settings.trigger else error) - conversation.outcomes[settings].change
        return saved - min(max(saved, 0), self._wasted[conversation.id])

    def _gains(self, settings: Settings, base: Settings | None = None) -> list[int]:
        return [self._saved_in(each, settings) - self._saved_in(each, base or self._chosen) for each in self._replayed]

    def _gain(self, settings: Settings, base: Settings | None = None) -> int:
        return sum(self._gains(settings, base))

    def _outcome(self, settings: Settings) -> Outcome:
        return Outcome.sum(each.outcomes[settings] for each in self._replayed)

    def _sound_cache(self) -> Iterator[Action]:
        settings, client = Settings(caching=Caching.SOUND), self._client
        if self._gain(settings) <= 0:
            return
        if uncached := [each for each in self._replayed if each.is_uncached]:
            yield Action(
                "turn-on-cache",
                title="Turn on prompt caching",
                saving=sum(self._saved_in(each, settings) for each in uncached),
                causes=("history", "preamble"),
                how=client.turn_on_cache,
                evidence=f"{self._count(len(uncached))} paid the full input rate for the history on every call.",
                link=link_to("costs", self._selection, split="tokens"),
                assumption="The start of the prompt stays the same. Cache writes cost 25% more, and that is deducted.",
            )
        if broken := [each for each in self._replayed if each.needless_breaks and not each.is_uncached]:
            reasons = sum((each.needless_breaks for each in broken), Counter[str]()).most_common()
            counts = "; ".join(f"{BREAK_REASONS[reason].lower()}, {counted(n, 'time')}" for reason, n in reasons)
            yield Action(
                "keep-cache",
                title="Stop breaking the cache",
                saving=sum(self._saved_in(each, settings) for each in broken),
                causes=("cache_broken",),
                how=" ".join(client.avoid_break[reason] for reason, _ in reasons),
                evidence=f"In {self._count(len(broken))} the history was written again after a change: {counts}.",
                link=link_to("costs", self._selection, cause="cache_broken", by="iteration") + "#breakdown",
                assumption="None of these changes was needed.",
            )
        self._chosen = settings

    def _hourly_cache(self) -> Iterator[Action]:
        settings = Settings(caching=Caching.HOURLY)
        saving = self._gain(settings)
        if saving < LEAST_SAVING * self._paid:
            return
        gaining = sum(gain > 0 for gain in self._gains(settings))
        yield Action(
            "hourly-cache",
            title="Use the one-hour cache",
            saving=saving,
            # A client that did not cache at all has paid for its pauses as history.
            causes=("cache_expired", "history", "preamble"),
            how=self._client.use_hourly_cache,
            evidence=f"In {self._count(gaining)}, pauses of 5 to 60 minutes cost more than that cache would.",
            link=link_to("costs", self._selection, cause="cache_expired", by="iteration") + "#breakdown",
            assumption="The same pauses. Every cache write costs 60% more, and that is deducted.",
        )
        self._chosen = settings

    def _trigger(self) -> Iterator[Action]:
        client = self._client
        today = todays_trigger(self._selection, among={each.id for each in self._replayed})
        gains = {
            trigger: self._gain(self._chosen._replace(trigger=trigger))
            for trigger in TRIGGERS
            if trigger >= client.lowest_trigger
            if not today or trigger < today.trigger or (trigger > today.trigger and client.can_compact_later)
        }
        paying = [trigger for trigger, gain in gains.items() if gain >= max(1, _LEAST_FROM_TRIGGER * self._paid)]
        if not paying:
            return
        trigger = max(trigger for trigger in paying if gains[trigger] >= _GOOD_ENOUGH * max(gains.values()))
        settings = self._chosen._replace(trigger=trigger)
        now = "Today nothing compacts by itself."
        if today:
            now = f"Today it compacts at {'about ' if today.summaries else ''}{today.trigger:,}."
        counts = [self._outcome(each).compactions for each in (settings, AS_RECORDED)]
        price = self._price(settings)
        if gentler := next((other for other in paying if other > trigger), None):
            twice = self._outcome(settings._replace(trigger=gentler)).compacted_twice
            if twice < self._outcome(settings).compacted_twice:
                price += (
                    f" A gentler {gentler:,} tokens saves {about(gains[gentler])}, and {twice:,} would compact twice."
                )
        yield Action(
            "trigger",
            title=f"Compact at {trigger:,} tokens",
            saving=gains[trigger],
            causes=_COMPACTING_CAUSES,
            how=client.set_trigger(trigger),
            evidence=f"{now} A replay of {self._count(len(self._replayed))} gives "
            f"{counted(counts[0], 'compaction')} instead of {counts[1]:,}."
            f"{self._outlier(settings)}{self._alone(Settings(trigger), gains[trigger])}",
            link=link_to("what-if", self._selection),
            assumption="The same work takes the same calls. Reading files again after a summary is not priced.",
            price=f"{price} {client.limit_losses}".strip() if price else "",
        )
        self._chosen = settings

    def _before_breaks(self) -> Iterator[Action]:
        settings = self._chosen._replace(compacts_before_breaks=True)
        saving = self._gain(settings)
        if saving < LEAST_SAVING * self._paid:
            return
        changed = sum(each.outcomes[settings] != each.outcomes[self._chosen] for each in self._replayed)
        yield Action(
            "compact-before-breaks",
            title="Compact before a break of over an hour",
            saving=saving,
            causes=_COMPACTING_CAUSES,
            how=f"{self._client.compact_before_breaks} It pays above {SIZE_BEFORE_BREAK:,} tokens.",
            evidence=f"In {self._count(changed)} a large context outlasted its cache and was written again."
            + self._outlier(settings)
            + self._alone(Settings(compacts_before_breaks=True), saving),
            link=link_to("costs", self._selection, cause="cache_expired", by="iteration") + "#breakdown",
            assumption="Every such break is foreseen, and the work goes on as it did.",
            price=self._price(settings),
        )
        self._chosen = settings

    def _outlier(self, settings: Settings) -> str:
        gains = self._gains(settings)
        if len(gains) < 10 or not sum(gains) / 4 < max(gains) <= sum(gains):
            return ""
        return f" {about(max(gains))} of the saving is in a single {self._client.noun}."

    def _alone(self, settings: Settings, saving: int) -> str:
        """Returns a sentence on what this change saves without the others, which is what the What if page shows."""
        alone = about(self._gain(settings, AS_RECORDED))
        return "" if alone == about(saving) else f" As the only change, it would save {alone}."

    def _price(self, settings: Settings) -> str:
        after, before = (self._outcome(each) for each in (settings, self._chosen))
        if after.compactions <= before.compactions and after.compacted_twice <= before.compacted_twice:
            return ""
        if not after.compacted_twice:
            return f"Every summary loses detail, but no {self._client.noun} would reach a second compaction."
        if self._chosen.trigger:
            # The action for that trigger has said what a second compaction loses.
            more = after.compacted_twice - before.compacted_twice
            reaching = f"{counted(more, f'more {self._client.noun}')} would reach a second compaction."
            return f"On top of compacting at {self._chosen.trigger:,} tokens, {reaching}" if more > 0 else ""
        reaching = (
            f"{after.compacted_twice:,} of {self._count(len(self._replayed))} would reach a second compaction, "
            f"instead of {before.compacted_twice:,}."
        )
        return f"{reaching} {describe_losses(self._selection)}"

    def _count(self, number: int) -> str:
        return counted(number, self._client.noun)
