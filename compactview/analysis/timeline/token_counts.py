"""Estimates tokens from characters, at the ratio that a conversation's own calls have measured.

When a request only adds to the one before, its prompt grows by the tokens of the added messages. The ratio differs by
model and by kind of text, from about 2.5 to over 4.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.content import full_text
from compactview.history.messages import Message

# This holds until a conversation has measured `_ENOUGH_TOKENS`.
DEFAULT_CHARACTERS_PER_TOKEN = 4
_ENOUGH_TOKENS = 1000
# A shorter addition measures mostly the markup around its messages.
_SHORTEST_SAMPLE = 500
# Outside this range the prompt changed in a way that the messages do not show, such as by a new tool.
_LOWEST_RATIO, _HIGHEST_RATIO = 1.0, 6.0


class _Sample(NamedTuple):
    characters: int = 0
    tokens: int = 0


def characters_in(messages: Iterable[Message]) -> int:
    """Returns the length of all that the model reads as text. A placeholder counts as its message did."""
    return sum(len(full_text(message)) + message.cut("full_text") for message in messages)


class TokenCounts:
    """Reads a timeline's lists, and measures its steps only when it is asked."""

    def __init__(self, steps: Sequence[Step], entries: Sequence[TimelineEntry]) -> None:
        self._steps, self._entries = steps, entries
        # For each step so far, the sum of its model's samples up to and including it.
        self._sums: list[_Sample] = []
        self._steps_by_model: dict[str, list[int]] = {}

    def estimate(self, characters: int, at: Step) -> int:
        """Returns the tokens that a text of this length has for the model of the step."""
        return int(characters / self.characters_per_token(at))

    def characters_per_token(self, at: Step) -> float:
        """Later steps do not count, so that the answer stays the same when the conversation goes on."""
        for step in self._steps[len(self._sums) : at.number]:
            earlier = self._steps_by_model.setdefault(step.call.model, [])
            before, sample = self._sums[earlier[-1] - 1] if earlier else _Sample(), self._measure(step)
            self._sums.append(_Sample(before.characters + sample.characters, before.tokens + sample.tokens))
            earlier.append(step.number)
        characters, tokens = self._sums[at.number - 1]
        return characters / tokens if tokens >= _ENOUGH_TOKENS else DEFAULT_CHARACTERS_PER_TOKEN

    def cut_back(self, number: int) -> None:
        del self._sums[number - 1 :]
        for numbers in self._steps_by_model.values():
            while numbers and numbers[-1] >= number:
                numbers.pop()

    def _measure(self, step: Step) -> _Sample:
        source = step.source
        if not (source and source.tokens and step.tokens and source.call.model == step.call.model):
            return _Sample()
        added = [*(self._entries[position - 1] for position in source.reply), *step.entries]
        added = [entry for entry in added if entry.position not in step.reply]
        only_adds = len(step.seen) == len(source.seen) + len(added) and step.cleared == source.cleared
        if not only_adds or any(entry.items for entry in added):
            return _Sample()
        sample = _Sample(characters_in(entry.message for entry in added), step.tokens.prompt - source.tokens.prompt)
        is_plausible = _LOWEST_RATIO * sample.tokens <= sample.characters <= _HIGHEST_RATIO * sample.tokens
        return sample if is_plausible and sample.characters >= _SHORTEST_SAMPLE else _Sample()
