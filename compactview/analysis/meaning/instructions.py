"""The standing rules that a person gave, and has not taken back."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from compactview.analysis.meaning import english, german
from compactview.analysis.meaning.languages import language
from compactview.analysis.meaning.phrasing import Phrasing, either
from compactview.analysis.meaning.sentences import sentences
from compactview.analysis.meaning.traces import share, subject
from compactview.analysis.meaning.words import stems
from compactview.history.messages import Message

# The middle of a longer turn is pasted material, and so is a longer sentence.
_HEAD, _TAIL, _LONGEST_SENTENCE = 8000, 2000, 500
MAX_RULES = 200
_PHRASINGS: dict[str | None, tuple[Phrasing, ...]] = {
    "English": (english.PHRASING,),
    "German": (german.PHRASING,),
    None: (english.PHRASING,),
}
_PASTED = re.compile(
    r'```.*?(?:```|\Z)|""".*?"""|<(document|file|code|log|article|email|text|output)\b[^<>]*>.*?(?:</\1>|\Z)'
    r"|^[ \t]*(?:>|//|\$ |\d+[→\t]|\[?\d{4}-\d\d-\d\d|\[?(?:ERROR|WARN|INFO|DEBUG))[^\n]*|^[^\n]*[{};][ \t]*$",
    re.DOTALL | re.MULTILINE,
)
_CLAUSE = re.compile(
    r"[;:(] +|\(| [-\u2013—]+ |—|, (?=(?:but|so|and|just|aber|also|und|please|bitte|never|always|don't|do not) )| (?=(?:but|and) (?:never|always|don't|do not|only) )"
)
_QUOTED = re.compile(r'"[^"]{20,}"|“[^”]{20,}”|„[^“]{20,}“')
_ABOUT_RULES = stems("rule instruction restriction constraint regel anweisung einschränkung")
_POINTING = _ABOUT_RULES | stems(
    "forget scratch scrap ignore disregard mind take back changed actually said earlier previous last longer applies "
    "drop cancel lifted vergiss ignoriere gilt gesagt aufgehoben"
)
_EVERY = either("all|everything|alle|alles")
# The share of a rule's words that a sentence must have to take it back, and to repeat it.
_WITHDRAWS, _REPEATS = 0.3, 0.8


class Instruction(NamedTuple):
    position: int
    # The whole sentence, letter for letter, and the part of it that is the rule.
    wording: str
    clause: str


def standing(messages: Mapping[int, Message], earlier: Iterable[Instruction] = ()) -> list[Instruction]:
    """Oldest first. `earlier` were in force before these messages."""
    rules = {rule: subject(rule.clause) for rule in earlier}
    previous = None
    for position, message in messages.items():
        for sentence in _own_sentences(message.words):
            plain = _QUOTED.sub("it", sentence.lower().replace("\u2019", "'").replace("*", ""))
            for phrasing in _PHRASINGS.get(language(plain) or ("German" if _looks_german(plain) else None), ()):
                clause = _rule_in(plain, phrasing)
                withdraws = bool(rules and phrasing.withdrawal.search(plain)) and not plain.endswith("?")
                gone = _withdrawn(plain, rules, (previous, position)) if withdraws else []
                if clause and (about := subject(clause)) and not (gone and _permits(clause, phrasing)):
                    gone += [
                        r for r, other in rules.items() if min(share(about, other), share(other, about)) >= _REPEATS
                    ]
                    rules = {rule: other for rule, other in rules.items() if rule not in gone}
                    if len(rules) < MAX_RULES:
                        rules[Instruction(position, sentence, clause)] = about
                elif gone:
                    rules = {rule: other for rule, other in rules.items() if rule not in gone}
        previous = position if message.words else previous
    return list(rules)


def _looks_german(sentence: str) -> bool:
    return not sentence.isascii() or sentence.rstrip(".!").endswith("en")


def _permits(clause: str, phrasing: Phrasing) -> bool:
    return bool(phrasing.withdrawal.search(clause)) and not phrasing.opening.match(clause)


def _own_sentences(text: str) -> Iterator[str]:
    if not text:
        return
    if len(text) > _HEAD + _TAIL:
        text = _PASTED.sub("", text[:_HEAD]) + "\n" + text[-_TAIL:].rpartition("```")[2].partition(" ")[2]
    for sentence in sentences(_PASTED.sub("", text)):
        if " " in sentence and len(sentence) <= _LONGEST_SENTENCE:
            yield sentence


def _rule_in(sentence: str, phrasing: Phrasing) -> str:
    """From the clause that makes it a rule to the end, since what comes before is often the task."""
    if sentence.endswith("?") and not (phrasing.polite.search(sentence) or phrasing.lasting.search(sentence)):
        return ""
    breaks = [(0, 0), *(found.span() for found in _CLAUSE.finditer(sentence)), (len(sentence), 0)]
    for (_, start), (stop, _) in zip(breaks, breaks[1:], strict=False):
        clause = _without_lead_in(sentence[start:stop], phrasing)
        if phrasing.lasting.search(sentence[start : stop + 1]):
            return sentence[start:]
        if phrasing.passing.search(sentence[start : stop + 1]) and sentence[stop : stop + 1] == ":":
            return ""
        if (phrasing.opening.match(clause) or phrasing.within.search(clause)) and not phrasing.passing.search(clause):
            return sentence[start:]
    return ""


def _without_lead_in(clause: str, phrasing: Phrasing) -> str:
    clause = clause.strip(" _.!?)")
    while lead_in := phrasing.lead_in.match(clause):
        clause = clause[lead_in.end() :].lstrip(" ,!")
    return clause


def _withdrawn(
    sentence: str, rules: Mapping[Instruction, frozenset[str]], recent: tuple[int | None, int]
) -> list[Instruction]:
    said = stems(sentence)
    if said - _POINTING or not said:
        return [rule for rule, about in rules.items() if share(about, said) >= _WITHDRAWS]
    # "Scratch that" names nothing, and so means what was just said.
    if _EVERY.search(sentence):
        return list(rules)
    last = next(reversed(list(rules)))
    return [last] if last.position in recent or said & _ABOUT_RULES else []
