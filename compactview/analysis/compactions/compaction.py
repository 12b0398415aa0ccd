"""A compaction, which is one attempt to shorten a context, and the index of a conversation's compactions.

A compaction holds what its own call shows, and never changes. `tracking` adds what later requests show to the index,
and the compaction's properties read it from there.
"""

from bisect import insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, NamedTuple

from compactview.analysis.compactions.estimates import Estimate, summary_estimate
from compactview.analysis.facts import Facts
from compactview.analysis.timeline.positions import NOWHERE, Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.analysis.timeline.timeline import Timeline
from compactview.history.usage import UNLISTED
from compactview.history.values import as_dict, as_text

Mechanism = Literal["on-demand", "threshold", "client", "context-edit"]
Outcome = Literal["ok", "no-summary", "rejected", "unknown"]

KINDS = ("on-demand", "keep-tail", "background", "threshold", "client", "context-edit")


class FirstUse(NamedTuple):
    """What the first accepted request that carries a summary shows about its compaction."""

    step: Step
    # The last turn on the old history, and the older messages that the request sends after the summary.
    before: Step | None
    kept: Positions
    # Whether the conversation went on while the summary was being written.
    in_background: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AnalysedCompaction:
    id: str
    index: "CompactionIndex"
    step: Step
    mechanism: Mechanism
    outcome: Outcome
    # The messages that the summary stands for, or would have stood for. For a context edit, those that it cleared.
    replaced: Positions
    # The summary, or the null block of a threshold compaction that failed.
    block: TimelineEntry | None = None
    # The step that wrote the summary, if that is not `step`.
    writer: Step | None = None
    # The indexes of the charges in the payer's bill that are for this compaction.
    charges: range = range(0)
    # The last turn on the old history at the time of the attempt. See `before`.
    previous_turn: Step | None = None
    # Messages that may have been replaced or kept, because the client names a kept tail that cannot be found.
    uncertain: Positions = NOWHERE
    # A response can measure the context before the compaction, and have a charge for reading the one after it.
    measured_before: int | None = None
    read_in_charge: int | None = None

    @property
    def timeline(self) -> Timeline:
        return self.index.timeline

    @property
    def requests_with_summary(self) -> Sequence[Step]:
        """The later requests whose newest summary is this one."""
        return self.index.with_summary.all(self)

    @property
    def requests_without_summary(self) -> Sequence[Step]:
        """The later requests that continue the compacted history, but carry neither this summary nor a newer one."""
        return self.index.without_summary.all(self)

    @property
    def unrelated_requests(self) -> Sequence[Step]:
        """The later requests that share nothing with the conversation but its label."""
        return self.index.unrelated.all(self)

    @property
    def before(self) -> Step | None:
        """The last turn on the old history. In a background compaction it comes after the attempt."""
        use = self.index.first_uses.latest(self)
        return use.before if use else self.previous_turn

    @property
    def after(self) -> Step | None:
        """The first accepted request that carries the summary."""
        use = self.index.first_uses.latest(self)
        return use.step if use else None

    @property
    def kept(self) -> Positions:
        """The older messages that stayed in the context after the summary."""
        use = self.index.first_uses.latest(self)
        return use.kept if use else self.step.kept or NOWHERE

    @property
    def kind(self) -> str:
        use = self.index.first_uses.latest(self)
        if self.mechanism != "on-demand" or use is None:
            return self.mechanism
        return "background" if use.in_background else "keep-tail" if use.kept else "on-demand"

    @property
    def summary(self) -> TimelineEntry | None:
        return self.block if self.outcome == "ok" else None

    @property
    def previous(self) -> "AnalysedCompaction | None":
        """The compaction whose summary opened the history that this one summarised."""
        opening = self.timeline.last_summary(self.replaced)
        earlier = self.index.that_wrote(opening) if opening else None
        # Damaged links can put a summary into its own history, which would make this chain endless.
        return earlier if earlier and earlier.age < self.age else None

    @property
    def age(self) -> tuple[int, int]:
        """A key that sorts the compactions of a conversation, oldest first."""
        return self.step.number, self.block.position if self.block else 0

    @property
    def stop_reason(self) -> str:
        return self.step.call.stop_reason

    @property
    def instructions(self) -> str:
        call = self.step.call
        if call.boundary is not None:
            return call.boundary.instructions
        settings = call.threshold_edit if self.mechanism == "threshold" else call.parameters.get("compaction")
        return as_text(as_dict(settings).get("instructions"))

    @property
    def swapped(self) -> bool:
        """Whether the model has worked from the summary. A threshold compaction swaps inside its own response."""
        if self.summary is None:
            return False
        if self.step.call.boundary is not None:
            return True
        answered = self.mechanism == "threshold" and self.step.reply.last != self.summary.position
        return answered or self.after is not None

    @property
    def context_before(self) -> Positions:
        """The messages that were summarised, together with any others that the model had seen by then."""
        if self.mechanism == "context-edit" or self.step.call.boundary:
            return self.step.seen
        if self.before is None or self.mechanism == "threshold" or self.outcome != "ok":
            return self.replaced
        origins = {entry.origin for entry in self.timeline.at(self.replaced)}
        seen = list(self.timeline.at(self.before.seen.plus(self.before.reply)))
        start = next((index for index, entry in enumerate(seen) if entry.origin in origins), 0)
        # Each of the others goes after the summarised message that it followed.
        others: dict[int, list[int]] = {}
        anchor = 0
        for entry in seen[start:]:
            if entry.origin in origins:
                anchor = entry.origin
            else:
                others.setdefault(anchor, []).append(entry.position)
        last = others.pop(anchor, [])
        merged = (
            p for entry in self.timeline.at(self.replaced) for p in (entry.position, *others.get(entry.origin, ()))
        )
        return Positions.of(merged).plus(last)

    @property
    def next_request(self) -> Step | None:
        """The request that shows the result: the first to use the summary, or else one that failed to use it."""
        if self.mechanism == "context-edit":
            return self.step if self.step.call.is_recorded else next(iter(self.requests_with_summary), None)
        return self.after or next(iter(self.requests_with_summary or self.requests_without_summary), None)

    @property
    def context_after(self) -> Positions | None:
        if self.mechanism == "context-edit":
            return self.step.seen
        if self.next_request is None and self.step.kept is not None:
            return self.step.ending
        if (step := self.next_request) is not None:
            # A rejected request is shown whole, since what it sent before the block may be why it was rejected.
            return step.seen if step.accepted else step.sent
        return self.step.reply.starting_at(self.summary.position) if self.summary and self.swapped else None

    @property
    def messages_replaced(self) -> int | None:
        return self.timeline.count(self.replaced) if self.outcome == "ok" and self.replaced else None

    @property
    def messages_kept(self) -> int | None:
        return self.timeline.count(self.kept) if self.swapped and not self.uncertain else None

    @property
    def tokens_before(self) -> int | None:
        return self._context_before or self._summariser_input

    @property
    def tokens_before_is_estimate(self) -> bool:
        return not self._context_before and bool(self._summariser_input)

    @property
    def _context_before(self) -> int | None:
        tokens = self.before.tokens if self.before else None
        return self.measured_before or (tokens and tokens.prompt + tokens.output)

    @property
    def _summariser_input(self) -> int | None:
        """The size of the summary call's prompt. It is a last resort, as it may be far less than the context."""
        if self.step.call.boundary and self.step.call.boundary.tokens:
            return self.step.call.boundary.tokens
        return sum(self.payer.bill.charges[index].tokens.prompt for index in self.charges[:1]) or None

    @property
    def is_in_unlisted_usage(self) -> bool:
        """Whether its cost, though unknown by itself, is part of an `UNLISTED` iteration and so of the total."""
        if boundary := self.step.call.boundary:
            return boundary.is_in_unlisted_usage
        return self.mechanism == "threshold" and any(charge.type == UNLISTED for charge in self.step.bill.charges)

    @property
    def payer(self) -> Step:
        """The step whose bill holds the cost of the summary."""
        return self.writer or self.step

    @property
    def estimate(self) -> Estimate | None:
        call, boundary = self.step.call, self.step.call.boundary
        if boundary is None or self.summary is None or self.payer.call.is_recorded:
            return None
        prompt = boundary.tokens or self.tokens_before
        if not prompt:
            return None
        # A client stamps its boundary when the summary has arrived.
        asked_at = call.started_at and call.started_at - timedelta(milliseconds=call.duration_ms or 0)
        last = self.before or self.step
        output = self.timeline.tokens.estimate(self.summary.message.text_length, last)
        return summary_estimate(last, prompt, output, asked_at)

    @property
    def estimate_low(self) -> int | None:
        return estimate.low if (estimate := self.estimate) else None

    @property
    def estimate_high(self) -> int | None:
        return estimate.high if (estimate := self.estimate) else None

    @property
    def estimate_likely(self) -> int | None:
        return estimate.likely if (estimate := self.estimate) else None

    @property
    def first_reading(self) -> tuple[Step, int] | None:
        """The step that first worked from the shorter context, and the index of its charge for that."""
        if self.read_in_charge is not None:
            return self.step, self.read_in_charge
        for step in self.requests_with_summary:
            compacts = any(attempt.summary for attempt in self.index.attempted_by(step))
            if step.ordinary and step.reply_charges and not compacts:
                return step, step.reply_charges[0]
        return None

    @property
    def tokens_after(self) -> int | None:
        reading = self.first_reading
        return (reading[0].bill.charges[reading[1]].tokens.prompt or None) if reading else None

    @property
    def rebuild_cost(self) -> int | None:
        reading = self.first_reading
        cost = reading[0].bill.charges[reading[1]].cost if reading else None
        return cost.cache_write if cost else None

    @property
    def cost(self) -> int | None:
        if self.mechanism == "context-edit":
            return 0
        if self.step.summarises:
            return self.payer.bill.total
        costs = [self.step.bill.charges[index].total for index in self.charges]
        return costs[0] if costs else None

    @property
    def without_block(self) -> list[Step]:
        """The accepted requests without the summary, except those that sent its block and only lost the text."""
        accepted = (step for step in self.requests_without_summary if step.accepted)
        return [s for s in accepted if self not in map(self.index.that_wrote, self.timeline.blocks_sent(s))]

    def is_repeated_in(self, context: Positions) -> bool:
        """Whether the context holds any of the replies that the summary stands for, edited or not."""
        if any(entry.message.voice == "assistant" for entry in self.timeline.at(context.within(self.replaced))):
            return True
        seen = {entry.origin for entry in self.timeline.at(context)}
        replaced = list(self.timeline.at(self.replaced))
        replies = [entry for entry in replaced if entry.message.voice == "assistant"]
        return any(entry.origin in seen for entry in replies or replaced)


class CompactionIndex:
    """A conversation's compactions in the order of their steps, and how its steps and messages relate to them."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._ordered: list[AnalysedCompaction] = []
        self._attempts = Facts[Step, AnalysedCompaction]()
        # `tracking` writes these. The methods below and the properties of a compaction say what they mean.
        self.writers = Facts[int, AnalysedCompaction]()
        self.carried = Facts[Step, AnalysedCompaction]()
        self.expected = Facts[Step, AnalysedCompaction]()
        self.superseded = Facts[Step, AnalysedCompaction]()
        self.with_summary = Facts[AnalysedCompaction, Step]()
        self.without_summary = Facts[AnalysedCompaction, Step]()
        self.unrelated = Facts[AnalysedCompaction, Step]()
        self.first_uses = Facts[AnalysedCompaction, FirstUse]()
        # For a step whose compaction failed, the next compaction that gave a summary.
        self.made_up_for = Facts[Step, AnalysedCompaction]()

    def __len__(self) -> int:
        return len(self._ordered)

    def __iter__(self) -> Iterator[AnalysedCompaction]:
        return iter(self._ordered)

    def __getitem__(self, index: int) -> AnalysedCompaction:
        return self._ordered[index]

    def attempted_by(self, step: Step) -> Sequence[AnalysedCompaction]:
        return self._attempts.all(step)

    def that_wrote(self, entry: TimelineEntry) -> AnalysedCompaction | None:
        """Returns the compaction that gave this summary or null block, if that was recorded."""
        return self.writers.latest(entry.position)

    def carried_by(self, step: Step) -> AnalysedCompaction | None:
        """Returns the compaction whose summary opens what the model read in this step."""
        return self.carried.latest(step)

    def expected_by(self, step: Step) -> AnalysedCompaction | None:
        """Returns the newest compaction of the history that the step continues, whether it carries it or not."""
        return self.expected.latest(step)

    def latest_after(self, step: Step) -> AnalysedCompaction | None:
        """Returns the compaction whose summary a request that continues this step ought to carry."""
        return self.superseded.latest(step) or self.expected.latest(step)

    def steps_on_history(self, request: Step) -> list[Step]:
        """Returns the step that gave the last reply in a request for a summary, and the steps that descend from it."""
        if request.source is None:
            return []
        found = {request.source: None}
        for step in self.timeline.steps[request.source.number :]:
            if step.source in found and self.carried_by(step) is self.carried_by(request):
                found[step] = None
        return list(found)

    def last_turn_on_history(self, request: Step) -> Step | None:
        return next((step for step in reversed(self.steps_on_history(request)) if step.ordinary), None)

    def followed_from(self, number: int) -> list[AnalysedCompaction]:
        """Returns the compactions that the steps from this number on have revealed something about."""
        later_requests = (self.with_summary, self.without_summary, self.unrelated)
        return [compaction for facts in later_requests for compaction in facts.keys_from(number)]

    def add(self, number: int, compaction: AnalysedCompaction) -> None:
        self._attempts.add(number, compaction.step, compaction)
        insort(self._ordered, compaction, key=lambda each: each.step.number)

    def cut_back(self, number: int) -> None:
        for facts in vars(self).values():
            if isinstance(facts, Facts):
                facts.cut_back(number)
        self._ordered = [each for each in self._ordered if each in self.attempted_by(each.step)]


def started_later(step: Step, other: Step) -> bool:
    """Whether a step that is ordered after another really started later, and not at the same recorded time."""
    return step.call.started_at is None or step.call.started_at != other.call.started_at
