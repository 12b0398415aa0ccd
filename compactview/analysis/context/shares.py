"""Shares the measured size of a prompt among its messages.

A message keeps the share that it got when it was first sent. What the prompt has grown by goes to the new messages, in
proportion to their length. The shares always add up to the measured size, and what no message explains is `UNKNOWN`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from compactview.analysis.context.kinds import IMAGES, OTHER_TOOLS, OUTPUT, PREAMBLE, UNKNOWN, is_tool
from compactview.analysis.timeline.positions import NOWHERE, Positions

# What carrying a message costs is recorded from this many tokens on.
LARGE_MESSAGE = 1000
# New messages can explain from a third of their guessed tokens to this many times as much, plus their markup.
_MOST_PER_GUESSED_TOKEN = 3
_MARKUP_TOKENS = 200


class Share(NamedTuple):
    # The message's position, or 0 for the preamble and for what is unknown.
    position: int
    kind: str
    tokens: int


@dataclass(frozen=True, slots=True, eq=False)
class Contents:
    """The shares of one prompt: those of `earlier`, which it only adds to, and `added`."""

    seen: Positions
    cleared: Positions
    earlier: "Contents | None"
    added: Sequence[Share]
    by_kind: Mapping[str, int]
    # The shares of at least `LARGE_MESSAGE` tokens.
    large: tuple[Share, ...]

    @property
    def tokens(self) -> int:
        return sum(self.by_kind.values())

    def shares(self) -> Iterator[Share]:
        contents: Contents | None = self
        while contents is not None:
            yield from contents.added
            contents = contents.earlier

    def plus(self, shares: Iterable[Share], seen: Positions, cleared: Positions) -> "Contents":
        added, by_kind = [share for share in shares if share.tokens], dict(self.by_kind)
        for share in added:
            by_kind[share.kind] = by_kind.get(share.kind, 0) + share.tokens
        large = tuple(share for share in added if share.position and share.tokens >= LARGE_MESSAGE)
        return Contents(seen, cleared, self, added, by_kind, self.large + large)

    def kept_in(self, seen: Positions, cleared: Positions) -> tuple["Contents", Iterable[int]]:
        """Returns what a prompt of these messages still has of this one, and the positions that are new in it."""
        if cleared == self.cleared and (new := _appended(self.seen, seen)) is not None:
            return self, new
        before, now = set(self.seen).difference(self.cleared), set(seen).difference(cleared)
        # What is unknown stays only as long as the messages that it came with may be there.
        is_replaced = next(iter(self.seen), None) not in now
        kept = (
            share
            for share in self.shares()
            if share.position in now or share.kind == PREAMBLE or (share.kind == UNKNOWN and not is_replaced)
        )
        return EMPTY.plus(kept, seen, cleared), sorted(now - before)

    def reduced_to(self, tokens: int) -> "Contents":
        """For a prompt that has shrunk by more than its messages show. The kinds that clients drop give way first."""
        excess, groups = self.tokens - tokens, [list[Share]() for _ in range(4)]
        for share in self.shares():
            is_droppable = share.kind in (OUTPUT, IMAGES, OTHER_TOOLS) or is_tool(share.kind)
            groups[0 if share.kind == UNKNOWN else 1 if is_droppable else 3 if share.kind == PREAMBLE else 2].append(
                share
            )
        reduced: list[Share] = []
        for group in groups:
            removed = min(excess, _total(group))
            reduced += _scaled(group, _total(group) - removed) if removed else group
            excess -= removed
        return EMPTY.plus(reduced, self.seen, self.cleared)


EMPTY = Contents(NOWHERE, NOWHERE, None, (), {}, ())


def apportion(total: int, weights: Iterable[int]) -> list[int]:
    """Splits a whole number in proportion to the weights, without remainder. They must not all be zero."""
    weights = list(weights)
    whole, parts, passed, given = sum(weights), [], 0, 0
    for weight in weights:
        passed += weight
        parts.append(total * passed // whole - given)
        given += parts[-1]
    return parts


def share_with_remainder(guesses: list[Share], room: int, kind: str) -> list[Share]:
    """For messages that came with something of unknown size, such as the preamble. That gets what they leave."""
    guessed = _total(guesses)
    return _scaled(guesses, room) if guessed > room else [*guesses, Share(0, kind, room - guessed)]


def share_growth(
    guesses: list[Share], growth: int, output: int | None, *, hides_thinking: bool, has_request: bool
) -> list[Share]:
    """Shares a prompt's growth among its new messages. If it has hardly grown, their guesses are returned unchanged.

    `output` is the measured length of the reply among them. With `hides_thinking`, that reply is longer than its text.
    With `has_request`, the request was recorded, so the client cannot have added anything that the log lacks.
    """
    guessed = _total(guesses)
    if growth < guessed // _MOST_PER_GUESSED_TOKEN:
        return guesses
    replies = [share for share in guesses if share.kind == OUTPUT]
    others = [share for share in guesses if share.kind != OUTPUT]
    if output and replies and others and _total(replies) // 2 <= output <= growth - _total(others) // 2:
        rest = share_growth(others, growth - output, None, hides_thinking=False, has_request=has_request)
        return [*_scaled(replies, output), *rest]
    if guesses and growth <= _MOST_PER_GUESSED_TOKEN * guessed + _MARKUP_TOKENS:
        return _scaled(guesses, growth)
    # Neither the size of an image or a document nor that of hidden thinking can be told from the log.
    unmeasured = [share for share in guesses if share.kind == IMAGES] or (replies if hides_thinking else [])
    if not unmeasured and has_request:
        # A gateway may have shortened a result, or the API expanded one into tool definitions.
        unmeasured = [share for share in guesses if share.kind == OTHER_TOOLS or is_tool(share.kind)]
    if not unmeasured:
        return share_with_remainder(guesses, growth, UNKNOWN)
    rest = [share for share in guesses if share not in unmeasured]
    return [*rest, *_scaled(unmeasured, growth - _total(rest))]


def _total(shares: Iterable[Share]) -> int:
    return sum(share.tokens for share in shares)


def _scaled(shares: Sequence[Share], tokens: int) -> list[Share]:
    parts = apportion(tokens, (share.tokens for share in shares))
    return [Share(share.position, share.kind, part) for share, part in zip(shares, parts, strict=True)]


def _appended(old: Positions, new: Positions) -> Positions | None:
    """Returns the positions that `new` has after those of `old`, or None if it does not begin with them."""
    if not old.runs:
        return new
    last = len(old.runs) - 1
    if len(new.runs) <= last or new.runs[:last] != old.runs[:last]:
        return None
    (start, stop), (new_start, new_stop) = old.runs[last], new.runs[last]
    return Positions([(stop, new_stop), *new.runs[last + 1 :]]) if start == new_start and stop <= new_stop else None
