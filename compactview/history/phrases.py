"""Decides whether a message holds a phrase. Search, trace and pinned facts all use this, so they cannot disagree."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate

from compactview.history.content import full_text
from compactview.history.messages import Message
from compactview.history.text import clean, folded

_QUOTATION_MARKS = '"`“”„‟«»‹›「」『』'
_CURLY_APOSTROPHES = "‘’‚‛ʼ´"
# An apostrophe inside a word is kept, or "I'll" would be found in "will".
_SINGLE_QUOTE = re.compile(r"'(?>(?<!\w')|(?!\w))")
_ANY_QUOTES = rf"(?:[{_QUOTATION_MARKS}]|{_SINGLE_QUOTE.pattern})*"


def wording(message: Message) -> str:
    """Returns its text without terminal colours, which may stand in the middle of a phrase."""
    text = "" if message.is_placeholder else full_text(message)
    return clean(text) if "\x1b" in text else text


def normalised(text: str) -> str:
    """Returns the form in which texts are matched: one line, with no letter case and no quotation marks."""
    # A `replace` for each mark is many times faster than one `translate`, and all recorded text passes through here.
    for mark in _QUOTATION_MARKS:
        text = text.replace(mark, "")
    return folded(_SINGLE_QUOTE.sub("", _with_straight_apostrophes(text)))


def searchable(message: Message) -> str:
    """Returns one line of text in which to look for `normalised(phrase)`."""
    return normalised(wording(message))


def occurrences(phrase: str, text: str) -> Iterator[tuple[int, int]]:
    """Yields where a normalised phrase starts and ends in a text as it was recorded."""
    lowered = _with_straight_apostrophes(text).casefold()
    # Folding makes some letters longer: ß becomes ss.
    ends = None if len(lowered) == len(text) else list(accumulate(map(len, map(str.casefold, text))))
    pattern = _ANY_QUOTES.join(rf"\s(?:{_ANY_QUOTES}\s)*+" if letter == " " else re.escape(letter) for letter in phrase)
    for found in re.finditer(pattern, lowered):
        start, stop = found.span()
        yield (start, stop) if ends is None else (bisect_right(ends, start), bisect_left(ends, stop) + 1)


def _with_straight_apostrophes(text: str) -> str:
    for mark in _CURLY_APOSTROPHES:
        text = text.replace(mark, "'")
    return text
