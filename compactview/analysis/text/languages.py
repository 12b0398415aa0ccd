"""Which language a text is in, by its commonest words."""

import re
from collections import Counter
from collections.abc import Iterable

from compactview.analysis.text.sentences import sentences
from compactview.analysis.text.words import ENGLISH, GERMAN, vocabulary, words

READ = ("English", "German")
_SHARED = vocabulary("a s t me no on as do i us re man die hat bin es des du")
_MARKS = {
    "English": ENGLISH - GERMAN - _SHARED,
    "German": GERMAN - ENGLISH - _SHARED,
    "French": vocabulary("le les est une pas dans pour avec vous je ne sur qui et aux cette jamais toujours"),
    "Spanish": vocabulary("el los las una por para con está pero nunca siempre y del como esto"),
}
_LANGUAGE_OF = {word: name for name, marks in _MARKS.items() for word in marks}
_OTHER_SCRIPT = re.compile(r"[\u0370-\u1cff\u3040-\u9fff\uac00-\ud7af]")
_ANOTHER = "another language"
# Enough of each text, and of all, to tell.
_SAMPLE, _MAX_VOTES = 1500, 200
_FAIR_SHARE = 0.25


def language(sentence: str) -> str | None:
    if not sentence.isascii() and len(_OTHER_SCRIPT.findall(sentence)) > len(sentence) / 4:
        return _ANOTHER
    votes = Counter(filter(None, map(_LANGUAGE_OF.get, words(sentence))))
    return max(votes, key=votes.__getitem__, default=None)


def languages(texts: Iterable[str]) -> list[str]:
    """Those in which a fair share of the sentences are written, the commonest first."""
    votes: Counter[str] = Counter()
    for text in texts:
        votes.update(filter(None, map(language, sentences(text[:_SAMPLE]))))
        if votes.total() > _MAX_VOTES:
            break
    return [name for name, count in votes.most_common() if count >= _FAIR_SHARE * votes.total()]


def why_not_compared(turns: Iterable[str], summary: str) -> str:
    """Empty if their words can be compared. Words in two languages cannot: every rule would look lost."""
    spoken = languages(turns)
    written = languages(summary[start : start + _SAMPLE] for start in range(0, len(summary), 2 * _SAMPLE))
    if spoken and written and not {*spoken} & {*written}:
        return f"The user wrote in {spoken[0]} and the summary is in {written[0]}"
    if spoken and not {*spoken} & {*READ}:
        return f"The user wrote in {spoken[0]}, and only {' and '.join(READ)} are read"
    return ""
