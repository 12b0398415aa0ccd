"""Looks for any of several phrases in a text, as whole words."""

import re
from functools import cached_property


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
