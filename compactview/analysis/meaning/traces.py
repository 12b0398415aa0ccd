"""Whether a text holds a trace of a statement: a sentence that shares enough of its words."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from compactview.analysis.text.patterns import Either
from compactview.analysis.text.sentences import sentences
from compactview.analysis.text.words import stems

# Shares of a statement's words that a sentence holds. The more it reads like a rule, the fewer are needed.
_NEARLY_ALL, _MOST, _SOME = 0.75, 0.5, 0.24
# Shares of the sentence's own words that are the statement's.
_FOCUS, _IN_PASSING = 0.33, 0.15
# How many sentences and parts of sentences may have a word that counts as rare.
_RARE = 4
# Words that most rules and most summaries have. They count for this much.
_COMMON_WEIGHT = 0.35
_COMMON = stems(
    "use make give get put add include keep write run file tool call reply show work need want like new first time "
    "step say tell know think take go user code change against instead rather directly set open read message one"
)
# They make a sentence a rule, and say nothing of what it is about.
_FRAME = stems(
    "rule forward going future henceforth session conversation rest circumstances remember sure important avoid stop "
    "prefer allowed forbidden off stay stick leave unless otherwise policy anymore under over through throughout ok "
    "hate dislike within possible great promise "
    "regel sofort künftig zukunft fall tabu verboten erlaubt grundsätzlich vermeide wichtig"
)
_FIRM = Either(
    r"^no|^kein\w*|(?<!was )(?<!were )(?<!did )not|never|always|only|must|should|shall|\w+n't|cannot|without|unless",
    r"until|avoid\w*|prefer\w*|requ(?:ir|est)\w+",
    r"instruct\w+|insist\w*|rules?|constraints?|polic\w+|forbid\w*|prohibit\w*|ban(?:ned)?|(?:dis)?allowed|off.limits",
    r"per",
    r"read-only|frozen|mandatory|convention\w*|untouched|restrict\w*|standing|nicht\w?|nie|niemals|immer|stets|nur",
    r"muss",
    r"müssen|darf|dürfen|soll\w*|ohne|tabu|verboten|bevorzug\w+|regeln?|vorgaben?|vermeid\w+",
)
_BINDING = Either(
    r"no|before|after|when(?:ever)?|if|every|each|all|any\w*|want\w*|ask\w*|expect\w*|(?:dis)?likes|ha(?:s"
    r"|ve) to|(?:is|are) to|told|needs?|limit\w*",
    r"max\w*",
    r"cap|most|unchanged|alone|stays?|remains?|keep|use|stick|favou?r\w*|rather|instead|exclu\w+|first",
    r"kein\w*|vor|nach|bevor|wenn|bei|jede\w?|alle|möchte|will|\w*wünsch\w+|bleib\w+",
)
_RULES_HEADING = re.compile(
    r"\W*(?:\w+\W+){0,3}(?:constraint|preference|rule|instruction|convention|regel|vorgabe)\w*(?:\W+\w+){0,3}\W*", re.I
)
_REPORT = re.compile(
    r"\W*(?:(?:i|we|it|(?:the )?(?:assistant|agent)) )?(?:\w{2,}[^e\W]ed|ran|wrote|made|found|built|took)\b"
    r"|(?:i|it|(?:the )?(?:assistant|agent)) read\b|der assistent hat\b"
)
# A long sentence may mention a rule in passing.
_PART = re.compile(r"[;:,()] |[()\u2013—]")


class _Sentence(NamedTuple):
    stems: frozenset[str]
    # Worded as a rule, or listed under rules; and at least as a wish or a condition.
    is_firm: bool
    is_binding: bool
    # It tells what was done. "Ran the migration" is no trace of "never run the migration".
    is_report: bool

    def states(self, rule: frozenset[str], rare: frozenset[str]) -> bool:
        """`rare` are those of the rule's words that few sentences have."""
        if self.is_report:
            return False
        held, focus = share(rule, self.stems), share(self.stems, rule)
        telling = rule - _COMMON or rule
        shared = telling & self.stems
        if len(shared) > 1 or (shared & rare and len(rule & self.stems) > 1):
            is_about_it = held >= _SOME and focus >= (_SOME if self.is_binding else _MOST)
            return is_about_it or held >= _NEARLY_ALL or (held >= _MOST and focus >= _IN_PASSING)
        # One word in common proves little, unless it is all that the rule names or the sentence has hardly another.
        if shared == telling and held >= _MOST:
            return (self.is_firm and focus >= _FOCUS) or (shared <= rare and (self.is_binding or focus >= _FOCUS))
        is_about_it = focus >= _SOME if self.is_firm else focus >= (_FOCUS if self.is_binding else _NEARLY_ALL)
        return bool(shared & rare) and is_about_it and held >= (_IN_PASSING if self.is_firm else _SOME)


def subject(statement: str) -> frozenset[str]:
    found = stems(statement)
    return found - _FRAME or found


def share(wanted: frozenset[str], held: frozenset[str]) -> float:
    shared = wanted & held
    return _weight(shared) / _weight(wanted) if shared else 0


def _weight(found: frozenset[str]) -> float:
    return len(found) - (1 - _COMMON_WEIGHT) * len(found & _COMMON)


class RemainingText:
    """What the model can still read. It is split into sentences only when there is something to look for."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = texts

    @cached_property
    def _holders(self) -> dict[str, list[_Sentence]]:
        holders: dict[str, list[_Sentence]] = {}
        for paragraph in (paragraph for text in self._texts for paragraph in text.split("\n\n")):
            listed = False
            for sentence in sentences(paragraph.lower().replace("\u2019", "'")):
                for part in {sentence, *_PART.split(sentence)}:
                    is_firm = listed or _FIRM.search(part)
                    is_report = not is_firm and bool(_REPORT.match(sentence))
                    read = _Sentence(subject(part), is_firm, is_firm or _BINDING.search(part), is_report)
                    for stem in read.stems:
                        holders.setdefault(stem, []).append(read)
                listed = bool(_RULES_HEADING.fullmatch(sentence[:100])) or (
                    listed and not sentence.endswith((":", "*"))
                )
        return holders

    def has_rule(self, wording: str) -> bool:
        wanted = subject(wording)
        rare = frozenset(stem for stem in wanted if len(self._holders.get(stem, ())) <= _RARE)
        return any(sentence.states(wanted, rare) for sentence in self._candidates(wanted))

    def has(self, wording: str) -> bool:
        wanted = subject(wording)
        return any(share(wanted, sentence.stems) >= _MOST for sentence in self._candidates(wanted))

    def repeats(self, wording: str) -> bool:
        wanted = subject(wording)
        return any(share(wanted, sentence.stems) >= _NEARLY_ALL for sentence in self._candidates(wanted))

    def _candidates(self, wanted: frozenset[str]) -> set[_Sentence]:
        return {sentence for stem in wanted for sentence in self._holders.get(stem, ())}
