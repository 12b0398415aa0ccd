"""A text as sentences in which a statement can be looked for by its words."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from compactview.analysis.text.identifiers import Identifier, identifiers, telling_part
from compactview.analysis.text.patterns import Either
from compactview.analysis.text.sentences import sentences
from compactview.analysis.text.words import stem, stems, words

_NUMBER = re.compile(r"(?<![\w.#-])\d{2,}(?:\.\d+)*(?![\w.]*\w)|(?<![\w-])--[a-z][\w-]+")
_THOUSANDS = re.compile(r"(?<=\d)[,_'’](?=\d{3}\b)")
# They are out of date after the next edit, so no summary needs them.
_LINE_NUMBERS = re.compile(r"\b(?:lines?|zeilen?) \d+(?:(?:-|–|, | and | to )\d+)*", re.IGNORECASE)
_LONGEST_SENTENCE = 1000
_MOST_WORDS_IN_HEADING = 5
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_FILE_NAME = re.compile(r"[*`]+[\w./\\-]+\.\w+[*`]+")
_RULE_WORDS = Either(
    r"no|not|never|always|only|must|should|\w+n['’]t|cannot|without|unless|until|before|avoid\w*|prefer\w*|requir\w+",
    r"wants?|instruct\w+|rules?|constraints?|forb[ia]d\w*|prohibit\w*|off.limits|keep|instead|rather|when(?:ever)?",
    r"bann?(?:ed)?|asked (?:for|that)",
    r"nicht|kein\w*|nie|niemals|immer|nur|muss|müssen|darf|dürfen|soll\w*|ohne|verboten|regeln?|vorgaben?|möchte",
)
_RULES_SECTION = re.compile(
    r"^.{0,30}(?:constraint|preference|rule|convention|regel|vorgabe).{0,30}\n((?:[ \t]*[-*•].*\n?)+)",
    re.IGNORECASE | re.MULTILINE,
)


class Match(NamedTuple):
    score: float = 0
    sentence: str = ""


class Passages:
    def __init__(self, texts: Iterable[str]) -> None:
        self.text = "\n".join(texts)

    @cached_property
    def sentences(self) -> list[str]:
        return list(dict.fromkeys(sentence[:_LONGEST_SENTENCE] for sentence in sentences(self.text)))

    @cached_property
    def rules(self) -> set[str]:
        """The sentences that may state a rule or a wish, by their words or by the heading above them."""
        listed = sentences("\n".join(_RULES_SECTION.findall(self.text)))
        return {*listed, *filter(reads_as_rule, self.sentences)}

    def quotation(self, text: str) -> Match:
        """Returns the share of the text's words that one passage has in the same order, and its best sentence."""
        if not self.sentences:
            return Match()
        pairs = list(pairwise(_spelled(text)))
        if not pairs:
            # A label such as "B" or "2" stands in many a sentence that has nothing to do with it.
            word = "".join(stems(text))
            holders = [] if len(word) == 1 and word.isascii() else self._holders.get(word, [])
            return Match(1, self.sentences[holders[0]]) if holders else Match()
        shared = Counter(index for pair in set(pairs) for index in self._pairs.get(pair, ()))
        best = Match()
        for index, _ in shared.most_common(3):
            # The text may be divided into sentences differently where it is quoted.
            nearby = {index - 1, index, index + 1}
            found = [number for number, pair in enumerate(pairs) if not nearby.isdisjoint(self._pairs.get(pair, ()))]
            share = len({*found, *(number + 1 for number in found)}) / (len(pairs) + 1)
            if share > best.score:
                best = Match(share, self.sentences[index])
        return best

    def quoted_reply(self, text: str) -> str:
        """Returns a sentence that has a one-word reply alone in quotation marks, among answers, or as a choice."""
        if len(reply := words(text)) != 1:
            return ""
        word = re.escape(reply[0])
        quoted = re.compile(
            rf'["“](?:{word}[.)!]?["”]|\d[.)] {word}\b[,.;]? \d[.)] )'
            rf"|\b(?:chose|picked|selected) (?:option|approach) {word}\b",
            re.IGNORECASE,
        )
        return next(filter(quoted.search, self.sentences), "")

    def overlaps(self, text: str) -> dict[str, float]:
        """Returns the share of the text's words in each sentence that has any. Rare words count for more."""
        weights = {word: 1 / math.log(3 + len(self._holders.get(word, ()))) for word in sorted(stems(text))}
        total = sum(weights.values())
        shares: dict[int, float] = defaultdict(float)
        for word, weight in weights.items():
            for index in self._holders.get(word, ()):
                shares[index] += weight / total
        return {self.sentences[index]: shares[index] for index in sorted(shares)}

    def mentions(self, text: str) -> bool:
        """Whether one sentence has half of the text's words."""
        wanted = stems(text)
        held = Counter(index for word in wanted for index in self._holders.get(word, ()))
        return any(2 * count >= len(wanted) for count in held.values())

    def has_value(self, value: str) -> bool:
        return value in self._lowered

    def only_names_a_topic(self, sentence: str) -> bool:
        """Whether the sentence is a short heading or a file name."""
        if _FILE_NAME.fullmatch(sentence):
            return True
        is_heading = sentence.rstrip("* ").endswith(":") or sentence in self._headings
        return is_heading and len(sentence.split()) <= _MOST_WORDS_IN_HEADING

    @cached_property
    def _headings(self) -> set[str]:
        return set(sentences("\n".join(_HEADING.findall(self.text))))

    @cached_property
    def _lowered(self) -> str:
        return _THOUSANDS.sub("", self.text.lower())

    @cached_property
    def _holders(self) -> dict[str, list[int]]:
        holders = defaultdict(list)
        for index, sentence in enumerate(self.sentences):
            for word in stems(sentence):
                holders[word].append(index)
        return holders

    @cached_property
    def _pairs(self) -> dict[tuple[str, str], set[int]]:
        """For each pair of neighbouring words, the sentences in which it ends."""
        pairs = defaultdict(set)
        last = ""
        for index, sentence in enumerate(self.sentences):
            for word in _spelled(sentence):
                pairs[last, word].add(index)
                last = word
        return pairs


def reads_as_rule(sentence: str) -> bool:
    return _RULE_WORDS.search(sentence.lower())


def exact_values(text: str) -> list[str]:
    """Returns the numbers, options, paths, addresses and the like in a text, as `has_value` takes them."""
    named = [_telling(found) for found in identifiers(text) if found.kind != "name"]
    return [value.lower() for value in (*named, *_NUMBER.findall(_THOUSANDS.sub("", _LINE_NUMBERS.sub("", text))))]


def _telling(found: Identifier) -> str:
    """A link to a ticket or a pull request is still known by its number."""
    number = re.search(r"/((?:[A-Z]+-)?\d+)(?:[/#?]|$)", found.text) if found.kind == "url" else None
    return number[1] if number else telling_part(found)


def _spelled(text: str) -> list[str]:
    return [stem(word) for word in words(text.replace("'", "").replace("’", ""))]
