"""Sentences in which the user or the model chose something, and said why."""

from collections.abc import Iterator

from compactview.analysis.text.patterns import Either
from compactview.analysis.text.sentences import sentences

_CHOICE = Either(
    r"decided|decision|chose|opt(?:ed|ing) for|settled on|(?:go|going|went) with",
    r"(?:i'll|we'll|let's|we will) (?:use|keep|stay|stick|switch)",
    r"switch(?:ed|ing) to|ruled out|rejected|(?:use|using|used) .{2,60} (?:instead of|rather than)",
    r"entschieden|entscheidung|gewählt|verworfen|wir (?:nehmen|verwenden|nutzen|bleiben bei)",
    r"ich (?:nehme|verwende|nutze)",
)
_REASON = Either("because|since|so that|due to|to avoid|given that|as it|weil|da|denn|damit|wegen")
_LONGEST = 400


def decisions(text: str) -> Iterator[str]:
    if _REASON.search(text.lower()):
        for sentence in sentences(text):
            plain = sentence.lower().replace("\u2019", "'")
            if len(plain) <= _LONGEST and not plain.endswith("?") and _CHOICE.search(plain) and _REASON.search(plain):
                yield sentence
