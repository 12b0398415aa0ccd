"""A text as sentences, and the one that is closest to a phrase."""

import re

from compactview.analysis.text.words import stems

_UNSPACED_STOP = re.compile("[。\uff01\uff1f]")
# It opens with the white space and looks back from there, so that the search can skip all other characters.
_BREAK = re.compile(
    r"[\n \t](?:(?<=\n)|(?<=[.!?].)(?:"
    r"(?<!\b[a-zA-Z]\..)(?<!\bvs\..)(?<!\betc\..)(?<!\bbzw\..)(?<!\bca\..)(?<!\b\d\..)(?<!\b\d\d\..)[ \t]*"
    r"|(?:(?<=[a-z] \d\. )|(?<=[a-z] \d\d\. )) *(?=[A-Z]))"
    # People leave out the full stop.
    r"|(?=(?:Never|Always|Do not|Don't|When you|Before you|From now|Please|Make sure) )(?<=[a-z\]] ))"
)
_MARKER = re.compile(r"(?:(?:[-*+•]|#{1,6}|\d{1,2}[.)]|\[[ xX]\])\s+)+")


def sentences(text: str) -> list[str]:
    """Each is a piece of the text, letter for letter, without its list marker."""
    spaced = text if text.isascii() else _UNSPACED_STOP.sub("\\g<0>\n", text)
    pieces = (piece.strip() for piece in _BREAK.split(spaced))
    return [piece[marker.end() :] if (marker := _MARKER.match(piece)) else piece for piece in pieces if piece]


def closest_sentence(phrase: str, text: str) -> str | None:
    """The sentence that shares most words with the phrase, and of those the shortest. None if none shares any."""
    wanted = stems(phrase)
    shared = ((len(wanted & stems(sentence)), -len(sentence), sentence) for sentence in sentences(text))
    count, _, sentence = max(shared, default=(0, 0, ""))
    return sentence if count else None
