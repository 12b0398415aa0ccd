"""The standing rules that a person gave, and has not taken back."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from compactview.analysis.meaning import english, german
from compactview.analysis.meaning.traces import share, subject
from compactview.analysis.text.languages import language
from compactview.analysis.text.patterns import Either, Phrasing
from compactview.analysis.text.sentences import sentences
from compactview.analysis.text.words import stems
from compactview.history.messages import Message

# The middle of a longer turn is pasted material, and so is a longer sentence.
_HEAD, _TAIL, _LONGEST_SENTENCE = 8000, 2000, 500
_MAX_RULES = 200
_PHRASINGS: dict[str | None, tuple[Phrasing, ...]] = {
    "English": (english.PHRASING,),
    "German": (german.PHRASING,),
    None: (english.PHRASING, german.PHRASING),
}
_PASTED = re.compile(
    r'```.*?(?:```|\Z)|""".*?"""|<(document|file|code|log|article|email|text|output)\b[^<>]*>.*?(?:</\1>|\Z)', re.DOTALL
)
_PASTED_LINE = re.compile(r"[ \t]*(?:>|//|\$ |\d+[→\t]|\[?\d{4}-\d\d-\d\d|\[?(?:ERROR|WARN|INFO|DEBUG))")
_CLAUSE = re.compile(
    r"[;:(] +|\(| [-\u2013—]+ |—|, (?=(?:but|so|and|just|aber|also|und|please|bitte|never|always|don't|do not) )"
    r"| (?=(?:but|and) (?:never|always|don't|do not|only) )"
)
_HEADING = re.compile(
    r"\W*(?:\w+\W+){0,4}(?:rules|constraints|conventions|guidelines|preferences|\w*regeln|vorgaben)"
    r"(?:(?: \w+){0,4}:)?[*: ]*",
    re.IGNORECASE,
)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)]) ")
_QUOTED = re.compile(r'"[^"]{20,}"|“[^”]{20,}”|„[^“]{20,}“')
_ABOUT_RULES = stems("rule instruction restriction constraint regel anweisung einschränkung")
_POINTING = _ABOUT_RULES | stems(
    "forget scratch scrap ignore disregard mind take back changed actually said earlier previous last longer applies "
    "drop cancel lifted vergiss ignoriere gilt gesagt aufgehoben"
)
_EVERY = Either("all|everything|alle|alles")
# The share of a rule's words that a sentence must have to take it back, and to repeat it.
_WITHDRAWS, _REPEATS = 0.3, 0.8


class Instruction(NamedTuple):
    position: int
    # The whole sentence, letter for letter, and the part of it that is the rule.
    wording: str
    clause: str


class _Said(NamedTuple):
    # The part of the sentence that is a rule, if any; and whether it may take an earlier one back.
    clause: str
    withdraws: bool


def standing(messages: Mapping[int, Message], earlier: Iterable[Instruction] = ()) -> list[Instruction]:
    """Oldest first. `earlier` were in force before these messages."""
    rules = {rule: subject(rule.clause) for rule in earlier}
    previous = None
    for position, message in messages.items():
        if not message.words:
            continue
        for sentence, is_listed in _own_sentences(message.words):
            clause, withdraws = _Said(sentence, withdraws=False) if is_listed else _read(sentence)
            for rule in _withdrawn(sentence, rules, (previous, position)) if withdraws and rules else ():
                del rules[rule]
            if clause and (about := subject(clause)):
                rules = {rule: other for rule, other in rules.items() if not _are_alike(about, other)}
                if len(rules) < _MAX_RULES:
                    rules[Instruction(position, sentence, clause)] = about
        previous = position
    return list(rules)


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return min(share(one, other), share(other, one)) >= _REPEATS


# A live conversation is checked again at each call.
@lru_cache(maxsize=10_000)
def _read(sentence: str) -> _Said:
    plain = _QUOTED.sub("it", sentence.lower().replace("\u2019", "'").replace("*", ""))
    phrasings = _PHRASINGS.get(language(plain), ())
    clause = next(filter(None, (_rule_in(plain, phrasing) for phrasing in phrasings)), "")
    if plain.endswith("?"):
        return _Said(clause, withdraws=False)
    if any(phrasing.permission.search(plain) for phrasing in phrasings):
        # "From now on you may push" and "forget that you must ask" only end a rule.
        is_new = any(phrasing.opening.match(_without_lead_in(clause, phrasing)) for phrasing in phrasings)
        return _Said(clause if is_new else "", withdraws=True)
    return _Said(clause, any(phrasing.change.search(plain) for phrasing in phrasings))


def _own_sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it opens an item of a list of rules, which makes it one however it is worded."""
    if len(text) > _HEAD + _TAIL:
        text = _PASTED.sub("", text[:_HEAD]) + "\n" + text[-_TAIL:].rpartition("```")[2].partition(" ")[2]
    in_list = False
    for line in filter(str.strip, _PASTED.sub("", text).split("\n")):
        if _PASTED_LINE.match(line) or line.rstrip().endswith(("{", "}", ");")):
            continue
        in_list = in_list and bool(_ITEM.match(line))
        pieces = sentences(line)
        if opens_list := bool(_HEADING.fullmatch(pieces[-1][:100])):
            pieces.pop()
        for index, sentence in enumerate(pieces):
            if " " in sentence and len(sentence) <= _LONGEST_SENTENCE:
                yield sentence, in_list and not index
        in_list = in_list or opens_list


def _rule_in(sentence: str, phrasing: Phrasing) -> str:
    """From the clause that makes it a rule to the end, since what comes before is often the task."""
    if sentence.endswith("?") and not (phrasing.polite.search(sentence) or phrasing.lasting.search(sentence)):
        return ""
    breaks = [(0, 0), *(found.span() for found in _CLAUSE.finditer(sentence)), (len(sentence), 0)]
    for (_, start), (stop, _) in pairwise(breaks):
        clause = _without_lead_in(sentence[start:stop], phrasing)
        if phrasing.lasting.search(sentence[start : stop + 1]):
            return sentence[start:]
        if phrasing.passing.search(sentence[start : stop + 1]) and sentence[stop : stop + 1] == ":":
            return ""
        is_rule = phrasing.opening.match(clause) or phrasing.within.search(sentence[start:stop])
        if is_rule and not phrasing.passing.search(clause):
            return sentence[start:]
    return ""


def _without_lead_in(clause: str, phrasing: Phrasing) -> str:
    clause = clause.strip(" _.!?)")
    while lead_in := phrasing.lead_in.match(clause):
        clause = clause.removeprefix(lead_in).lstrip(" ,!")
    return clause


def _withdrawn(
    sentence: str, rules: Mapping[Instruction, frozenset[str]], recent: tuple[int | None, int]
) -> list[Instruction]:
    said = stems(sentence)
    if said - _POINTING:
        return [rule for rule, about in rules.items() if share(about, said) >= _WITHDRAWS]
    if not said:
        return []
    # "Scratch that" names nothing, and so means what was just said.
    if _EVERY.search(sentence.lower()):
        return list(rules)
    last = next(reversed(list(rules)))
    return [last] if last.position in recent or said & _ABOUT_RULES else []
