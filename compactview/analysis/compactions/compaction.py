"""A compaction: one attempt to get from a context to a shorter one, and what the calls after it show."""

from dataclasses import dataclass, field
from typing import Literal

from compactview.analysis.costs.estimates import Estimate, summary_estimate
from compactview.analysis.meaning.instructions import Instruction
from compactview.analysis.meaning.untraced import Retelling
from compactview.analysis.timeline.placement import Timeline
from compactview.analysis.timeline.positions import NOWHERE, Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.values import as_dict, as_text

Mechanism = Literal["on-demand", "threshold", "client", "context-edit"]
Outcome = Literal["ok", "no-summary", "rejected", "unknown"]

KINDS = ("on-demand", "keep-tail", "background", "threshold", "client", "context-edit")


@dataclass(slots=True, eq=False, kw_only=True)
class AnalysedCompaction:
    id: str
    timeline: Timeline
    step: Step
    mechanism: Mechanism
    outcome: Outcome
    # What the summary stands for, or would have stood for; for a context edit, what was cleared.
    replaced: Positions
    # The summary, or a failed threshold attempt's null block.
    block: TimelineEntry | None = None
    # The call that wrote the summary, if that is not `step`; and which of the paying call's charges are for it.
    writer: Step | None = None
    charges: range = range(0)
    # The last ordinary call on the old history, and the first accepted request that carries the summary.
    before: Step | None = None
    after: Step | None = None
    kept: Positions = NOWHERE
    # Replaced or kept: the client names a tail that cannot be found.
    uncertain: Positions = NOWHERE
    # Every later request whose newest summary is this one.
    carriers: list[Step] = field(default_factory=list)
    # Every later request that descends from the compacted history, but carries neither this summary nor a newer one.
    strays: list[Step] = field(default_factory=list)
    # Later requests that share nothing with the conversation but its label.
    strangers: list[Step] = field(default_factory=list)
    in_background: bool = False
    # Where the response itself measures the context before, and has a charge for reading the one after.
    measured_before: int | None = None
    read_in_charge: int | None = None
    # The user's rules that the summary has a trace of. Worked out once, when a later summary replaces this one.
    surviving_rules: list[Instruction] | None = None
    # The latest, with the answers that it has worked out.
    retold: Retelling | None = None

    @property
    def kind(self) -> str:
        if self.mechanism != "on-demand":
            return self.mechanism
        return "background" if self.in_background else "keep-tail" if self.kept else "on-demand"

    @property
    def summary(self) -> TimelineEntry | None:
        return self.block if self.outcome == "ok" else None

    @property
    def previous(self) -> "AnalysedCompaction | None":
        """The compaction whose summary opened the history that this one summarised."""
        opening = self.timeline.last_summary(self.replaced)
        earlier = opening.written_by if opening else None
        # Damaged links can put a summary into its own history, and those who follow this chain would never end.
        return earlier if earlier and earlier.age < self.age else None

    @property
    def age(self) -> tuple[int, int]:
        """Sorts the compactions of a conversation, oldest first."""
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
        """What was summarised, and after it whatever else the model had seen."""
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
        """The call that shows what came of it: the swap, else a request that got the swap wrong or did without."""
        if self.mechanism == "context-edit":
            return self.step if self.step.call.is_recorded else next(iter(self.carriers), None)
        return self.after or next(iter(self.carriers or self.strays), None)

    @property
    def context_after(self) -> Positions | None:
        if self.mechanism == "context-edit":
            return self.step.seen
        if self.next_request is None and self.step.leaves is not None:
            return self.step.leaves
        if (step := self.next_request) is not None:
            # Before a signed block nothing may stand, so what does is part of the story.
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
        """A last resort: the summary call may have read far less than the whole context."""
        if self.step.call.boundary and self.step.call.boundary.tokens:
            return self.step.call.boundary.tokens
        return sum(self.payer.bill.charges[index].tokens.prompt for index in self.charges[:1]) or None

    @property
    def payer(self) -> Step:
        return self.writer or self.step

    @property
    def estimate(self) -> Estimate | None:
        boundary = self.step.call.boundary
        if boundary is None or self.summary is None or self.payer.call.is_recorded:
            return None
        prompt = boundary.tokens or self.tokens_before
        return summary_estimate(self.before or self.step, prompt, self.summary.message.text_length) if prompt else None

    @property
    def estimate_low(self) -> int | None:
        return estimate.low if (estimate := self.estimate) else None

    @property
    def estimate_high(self) -> int | None:
        return estimate.high if (estimate := self.estimate) else None

    @property
    def first_reading(self) -> tuple[Step, int] | None:
        """The first sampling step that worked from the shorter context: its call, and which of that call's charges."""
        if self.read_in_charge is not None:
            return self.step, self.read_in_charge
        for step in self.carriers:
            if step.ordinary and step.reply_charges and not any(attempt.summary for attempt in step.attempts):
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
        """The accepted strays, but for those that did send the block and only lost its text."""
        accepted = (step for step in self.strays if step.accepted)
        return [s for s in accepted if all(entry.written_by is not self for entry in self.timeline.blocks_sent(s))]

    def note_carrier(self, step: Step) -> None:
        self.carriers.append(step)
        if self.after is not None or not step.accepted or not step.call.is_recorded:
            return
        self.after = step
        if self.mechanism == "on-demand":
            stayed = [stray for stray in self.strays if stray.ordinary and self.still_holds(stray)]
            self.before = stayed[-1] if stayed else self.before
            self.in_background = any(started_later(stray, self.step) for stray in stayed)
            self.kept = self._tail(step)

    def still_holds(self, step: Step) -> bool:
        """Whether the model of that call read any of the replies that the summary stands for."""
        if any(entry.message.voice == "assistant" for entry in self.timeline.at(step.seen.within(self.replaced))):
            return True
        seen = {entry.origin for entry in self.timeline.at(step.seen)}
        replaced = list(self.timeline.at(self.replaced))
        replies = [entry for entry in replaced if entry.message.voice == "assistant"]
        return any(entry.origin in seen for entry in replies or replaced)

    def _tail(self, swap: Step) -> Positions:
        summarised = {entry.origin for entry in self.timeline.at(self.replaced)}
        tail = [
            entry
            for entry in self.timeline.at(swap.seen)
            if (entry.revises or entry).step is not swap and entry.origin not in summarised and not entry.is_summary
        ]
        # A turn that the model has not answered yet is the new one, even if a failed request carried it before.
        while tail and tail[-1].message.role != "assistant":
            tail.pop()
        return Positions.of(entry.position for entry in tail)


def started_later(step: Step, other: Step) -> bool:
    return step.call.started_at is None or step.call.started_at != other.call.started_at
