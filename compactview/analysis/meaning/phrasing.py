"""What has to be known of a language to tell a standing rule from an ordinary request."""

import re
from typing import NamedTuple

from compactview.history.caching import cached_property


class Either:
    """Any of these patterns, as whole words in lower case. It is compiled on first use, to keep start-up short."""

    def __init__(self, *patterns: str) -> None:
        self._patterns = patterns

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(rf"(?<!\w)(?:{'|'.join(self._patterns)})(?!\w)")

    def search(self, text: str) -> re.Match[str] | None:
        return self._compiled.search(text)

    def match(self, text: str) -> re.Match[str] | None:
        return self._compiled.match(text)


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
