"""What has to be known of a language to tell a standing rule from an ordinary request."""

import re
from typing import NamedTuple


def either(*patterns: str) -> re.Pattern[str]:
    """Any of these, as whole words. They are matched against lower case."""
    return re.compile(rf"(?<!\w)(?:{'|'.join(patterns)})(?!\w)")


class Phrasing(NamedTuple):
    # What may stand before the words that open a clause.
    lead_in: re.Pattern[str]
    # Says in so many words that it is meant to last.
    lasting: re.Pattern[str]
    # A rule opens with one of these, or holds one of the next.
    opening: re.Pattern[str]
    within: re.Pattern[str]
    # Looks like a rule, but is an idiom, a guess, a report or meant for this turn only.
    passing: re.Pattern[str]
    # A question that is a request.
    polite: re.Pattern[str]
    withdrawal: re.Pattern[str]
