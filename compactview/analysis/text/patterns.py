"""What has to be known of a language to tell a standing rule from an ordinary request."""

import re
from functools import cached_property
from typing import NamedTuple


class Either:
    """Any of these patterns, as whole words in lower case. It is compiled on first use, to keep start-up short."""

    def __init__(self, *patterns: str) -> None:
        self._patterns = patterns

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        # A search skips ahead to an opening character, but not to a look-behind. So each text gets a break in front.
        return re.compile(rf"\W(?:{'|'.join(self._patterns)})(?!\w)", re.MULTILINE)

    def search(self, text: str) -> bool:
        return self._compiled.search(f"\n{text}") is not None

    def match(self, text: str) -> str:
        """The words with which the text opens, or nothing."""
        found = self._compiled.match(f"\n{text}")
        return found[0][1:] if found else ""


class Phrasing(NamedTuple):
    # What may stand before the words that open a clause.
    lead_in: Either
    # Says in so many words that it is meant to last.
    lasting: Either
    # A rule opens with one of these, or holds one of the next.
    opening: Either
    within: Either
    # Looks like a rule, but is an idiom, a guess, a report or meant for this turn only.
    passing: Either
    # A question that is a request.
    polite: Either
    # Ends an earlier rule about the same thing; and puts another in its place.
    permission: Either
    change: Either
