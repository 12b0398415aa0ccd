"""How a summary descends from earlier ones, and what changed from one to the next."""

import re
from collections import Counter, defaultdict
from itertools import chain
from typing import NamedTuple

from compactview.history.text import clean
from compactview.store.models import Compaction

_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+(?=\S)|\n+")
_WORD = re.compile(r"\w+")
# The share of its words that a sentence must have in common with another to count as that one reworded.
_REWORDED = 0.5
MAX_SENTENCES = 1500


class Sentence(NamedTuple):
    text: str
    # "same", "reworded", or "own" if the other summary has nothing like it.
    match: str


def ancestry(compaction: Compaction, limit: int) -> list[Compaction]:
    """Return this compaction, then the one whose summary it replaced, and so on, up to `limit` in all."""
    earlier = compaction.conversation.compaction_set.filter(outcome="ok", number__lt=compaction.number)
    ancestors = [compaction]
    for candidate in earlier.exclude(block=None).order_by("-number").iterator():
        if len(ancestors) < limit and candidate.block is not None and candidate.block in ancestors[-1].replaced:
            ancestors.append(candidate)
    return ancestors


def compare_summaries(older: str, newer: str) -> tuple[list[Sentence], list[Sentence]]:
    """Return the sentences of both summaries, each marked by whether the other summary has it too."""
    old, new = _sentences(older), _sentences(newer)
    return _matched(old, new), _matched(new, old)


def _sentences(text: str) -> list[tuple[str, frozenset[str]]]:
    """Split a summary into sentences, each with the set of its words."""
    pieces = (piece.strip() for piece in _SENTENCE_END.split(clean(text), MAX_SENTENCES))
    return [(piece, words) for piece in pieces if (words := frozenset(_WORD.findall(piece.casefold())))]


def _matched(own: list[tuple[str, frozenset[str]]], others: list[tuple[str, frozenset[str]]]) -> list[Sentence]:
    texts = {text for text, _ in others}
    sentences_with = defaultdict(list)
    for index, (_, words) in enumerate(others):
        for word in words:
            sentences_with[word].append(index)

    def match(text: str, words: frozenset[str]) -> str:
        if text in texts:
            return "same"
        shared = Counter(chain.from_iterable(sentences_with[word] for word in words))
        return "reworded" if max(shared.values(), default=0) >= _REWORDED * len(words) else "own"

    return [Sentence(text, match(text, words)) for text, words in own]
