"""Decides whether a message holds a phrase. Search, trace and pinned facts all use this, so they cannot disagree."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate

from compactview.history.content import full_text
from compactview.history.messages import Message
from compactview.history.text import clean, folded


def wording(message: Message) -> str:
    """Returns its text without terminal colours, which may stand in the middle of a phrase."""
    text = "" if message.is_placeholder else full_text(message)
    return clean(text) if "\x1b" in text else text


def searchable(message: Message) -> str:
    """Returns one line of text in which to look for `folded(phrase)`."""
    return folded(wording(message))


def occurrences(phrase: str, line: str) -> Iterator[tuple[int, int]]:
    """Yields where a folded phrase starts and ends in a text whose white space is already single spaces."""
    lowered = line.casefold()
    # Folding makes some letters longer: ß becomes ss.
    ends = None if len(lowered) == len(line) else list(accumulate(map(len, map(str.casefold, line))))
    start = lowered.find(phrase)
    while start >= 0:
        stop = start + len(phrase)
        yield (start, stop) if ends is None else (bisect_right(ends, start), bisect_left(ends, stop) + 1)
        start = lowered.find(phrase, stop)
