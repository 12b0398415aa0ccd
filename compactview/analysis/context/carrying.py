"""Follows what fills each prompt of a conversation, and shares out what was paid to send it again.

That payment is the sum of the causes `preamble` and `history`. It is split without remainder, so the carrying costs
of any calls add up to those two causes. What a rewritten cache cost in addition stays with the cache's own causes.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.context import kinds, shares
from compactview.analysis.context.kinds import PREAMBLE, UNKNOWN
from compactview.analysis.context.shares import EMPTY, Contents, Share
from compactview.analysis.costs.causes import CauseIndex, Explained
from compactview.analysis.facts import Facts
from compactview.analysis.timeline.positions import NOWHERE, Positions
from compactview.analysis.timeline.steps import Step
from compactview.analysis.timeline.timeline import Timeline
from compactview.history.lengths import THINKING, lengths
from compactview.history.usage import REPLY_TYPES
from compactview.pricing.bills import Charge


class SentPrompt(NamedTuple):
    """The prompt of one charge."""

    contents: Contents
    # The large messages that it sent again.
    repeated: tuple[Share, ...]
    # What it paid to send the preamble again, and the messages. The latter is None if the charge has no price.
    preamble_cost: int
    message_cost: int | None
    # The tokens by kind that were paid for so, and the sum of those that are not the preamble.
    paid_for: Mapping[str, int]
    message_tokens: int

    def cost_by_kind(self) -> Iterator[tuple[str, int]]:
        if self.preamble_cost:
            yield PREAMBLE, self.preamble_cost
        if self.message_cost:
            paid = {kind: tokens for kind, tokens in self.paid_for.items() if kind != PREAMBLE}
            yield from zip(paid, shares.apportion(self.message_cost, paid.values()), strict=True)


@dataclass(slots=True)
class Carried:
    """How often a large message was sent again, and for how many nano-dollars."""

    tokens: int
    sends: int = 0
    unpriced_sends: int = 0
    cost: int = 0


class ContextIndex:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        # By the index of the charge, for each step.
        self._prompts: list[dict[int, SentPrompt]] = []
        # What the next request on a step's thread is compared with.
        self._requests = Facts[Step, Contents]()
        self._results_kinds = Facts[str, str]()
        # Every kind in the order in which it appeared, with the number of that step.
        self.kinds: dict[str, int] = {}
        # By position and kind. These are running sums, from which cutting back takes what the steps had added.
        self.carried: dict[tuple[int, str], Carried] = {}

    def prompts_of(self, step: Step) -> Mapping[int, SentPrompt]:
        """Returns the step's measured prompts for a reply, by the index of their charge."""
        return self._prompts[step.number - 1]

    def first_position_sent_from(self, number: int) -> int:
        """Returns the position of the oldest large message that this step or a later one sent again."""
        prompts = (prompt for step in self._prompts[number - 1 :] for prompt in step.values())
        positions = (share.position for prompt in prompts for share in prompt.repeated)
        return min(positions, default=len(self._timeline.entries) + 1)

    def before(self, compaction: AnalysedCompaction, causes: CauseIndex) -> Mapping[str, int]:
        """Returns the tokens by kind of the context that was compacted, which as a rule no reply has measured."""
        if not compaction.tokens_before:
            return {}
        last = compaction.before or compaction.step.source
        prompt = causes.prompt_after(last) if last else None
        step, previous = compaction.step, prompt.step if prompt else None
        return self._fill(step, previous, compaction.context_before, step.cleared, compaction.tokens_before)[1].by_kind

    def after(self, compaction: AnalysedCompaction) -> Mapping[str, int]:
        """Returns the tokens by kind of the first prompt that worked from the summary, if one was measured."""
        step, index = compaction.first_reading or (None, 0)
        prompt = self.prompts_of(step).get(index) if step else None
        return prompt.contents.by_kind if prompt else {}

    def cut_back(self, number: int) -> None:
        while len(self._prompts) >= number:
            for prompt in self._prompts.pop().values():
                self._count(prompt, -1)
        while self.kinds and next(reversed(self.kinds.values())) >= number:
            self.kinds.popitem()
        self._requests.cut_back(number)
        self._results_kinds.cut_back(number)

    def add(self, step: Step, causes: CauseIndex) -> None:
        prompts: dict[int, SentPrompt] = {}
        # A relay may use one id for many tool calls, so the reply's own calls are noted only after its request.
        self._note_tool_calls(step, is_reply=False)
        for index, (charge, explained) in enumerate(zip(step.bill.charges, causes.of(step), strict=True)):
            if step.summarises or charge.type not in REPLY_TYPES or not charge.tokens.prompt:
                continue
            previous = explained.previous.step if explained.previous else None
            written = self._timeline.last_summary(step.reply)
            seen, is_request = step.seen, previous is not step
            if explained.follows_swap and written and index:
                seen, is_request = Positions.of([written.position]), True
            elif not is_request:
                # In a loop of server tools, the model reads what it has written of its reply so far.
                self._note_tool_calls(step, is_reply=True)
                seen = self._contents_after(step).seen
                seen = seen.plus(position for position in step.reply if position > (seen.last or 0))
            kept, contents = self._fill(step, previous, seen, step.cleared, charge.tokens.prompt)
            if is_request:
                self._requests.add(step.number, step, contents)
            prompts[index] = _with_costs(contents, kept, charge, explained)
            self._count(prompts[index], 1)
            for kind in contents.by_kind:
                self.kinds.setdefault(kind, step.number)
        self._note_tool_calls(step, is_reply=True)
        self._prompts.append(prompts)

    def _note_tool_calls(self, step: Step, *, is_reply: bool) -> None:
        for entry in step.entries:
            if entry.is_reply == is_reply:
                for id_, tool_call in entry.message.tool_calls.items():
                    self._results_kinds.add(step.number, id_, kinds.kind_of_results(tool_call))

    def _contents_after(self, step: Step | None) -> Contents:
        return (self._requests.latest(step) if step else None) or EMPTY

    def _fill(
        self, step: Step, previous: Step | None, seen: Positions, cleared: Positions, tokens: int
    ) -> tuple[Contents, Contents]:
        """Returns what a prompt of this size has kept of the previous one, and all that it holds."""
        kept, positions = self._contents_after(previous).kept_in(seen, cleared if seen else NOWHERE)
        guesses = list(self._guesses(positions))
        growth = tokens - kept.tokens
        if previous is None and not (step.complete and seen):
            new = shares.share_with_remainder(guesses, growth, UNKNOWN)
        elif growth > 0 and _has_new_preamble(step, previous):
            new = shares.share_with_remainder(guesses, growth, PREAMBLE)
        else:
            new = _share_growth(guesses, growth, previous, has_request=not step.call.reconstructed)
        if (room := tokens - sum(share.tokens for share in new)) < 0:
            kept, new = EMPTY, shares.share_with_remainder(new, tokens, UNKNOWN)
        elif room < kept.tokens:
            kept = kept.reduced_to(room)
        return kept, kept.plus(new, seen, cleared)

    def _guesses(self, positions: Iterable[int]) -> Iterator[Share]:
        for entry in self._timeline.at(positions):
            before = self._timeline[entry.position - 1].message if entry.position > 1 else None
            for kind, tokens in kinds.guess_tokens(entry, before, self._results_kinds.latest).items():
                yield Share(entry.position, kind, tokens)

    def _count(self, prompt: SentPrompt, sign: int) -> None:
        cost = prompt.message_cost
        for position, kind, tokens in prompt.repeated:
            carried = self.carried.get((position, kind)) or self.carried.setdefault((position, kind), Carried(tokens))
            carried.sends += sign
            if cost is None:
                carried.unpriced_sends += sign
            else:
                carried.cost += sign * (cost * tokens // prompt.message_tokens)
            if not carried.sends:
                del self.carried[position, kind]


def _has_new_preamble(step: Step, previous: Step | None) -> bool:
    call = step.call
    # In a log that begins in the middle, the preamble can be told from the missing history once that is summarised.
    if previous is None or (step.complete and not previous.complete):
        return call.reconstructed or call.preamble is not None
    return bool(call.preamble and previous.call.preamble and call.preamble.key != previous.call.preamble.key)


def _share_growth(guesses: list[Share], growth: int, previous: Step | None, *, has_request: bool) -> list[Share]:
    replies = {share.position for share in guesses if share.kind == kinds.OUTPUT}
    if previous is None or previous.call.reply is None or not replies or replies.difference(previous.reply):
        return shares.share_growth(guesses, growth, None, hides_thinking=False, has_request=has_request)
    usage, tokens = previous.call.usage, previous.tokens
    output = tokens.output if usage and tokens and usage.final else None
    has_thought = output is None and THINKING in lengths(previous.call.reply)
    return shares.share_growth(guesses, growth, output, hides_thinking=has_thought, has_request=has_request)


def _with_costs(contents: Contents, kept: Contents, charge: Charge, explained: Explained) -> SentPrompt:
    causes, previous = explained.causes, explained.previous
    cost = causes.preamble + causes.history
    # The causes go by size alone. Where messages were removed, they count some of the new ones as sent again.
    counted = min(previous.tokens.prompt, charge.tokens.prompt) if previous else 0
    paid_for = (kept if kept.tokens >= counted else contents).by_kind
    preamble = paid_for.get(PREAMBLE, 0)
    message_tokens = sum(paid_for.values()) - preamble
    if not message_tokens:
        preamble_cost = cost
    elif charge.rates and preamble <= charge.tokens.cache_read:
        preamble_cost = min(cost, round(1000 * preamble * charge.rates.cache_read))
    else:
        preamble_cost = min(cost, causes.preamble * preamble // previous.preamble) if previous else 0
    message_cost = None if charge.cost is None else cost - preamble_cost
    return SentPrompt(contents, kept.large, preamble_cost, message_cost, paid_for, message_tokens)
