"""Whether a text holds a trace of a statement: a sentence that shares enough of its words."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from compactview.analysis.meaning.phrasing import either
from compactview.analysis.meaning.sentences import sentences
from compactview.analysis.meaning.words import stems
from compactview.history.caching import cached_property

# The share of a statement's words that one sentence must hold: less if it is itself worded as a rule.
_AS_RULE, _AS_ANYTHING = 0.34, 0.5
# Words that most rules and most summaries have. They count for this much.
_COMMON_WEIGHT = 0.35
_COMMON = stems(
    "use make give get put add include keep write run file tool call reply show work need want like new first time "
    "say tell know think take go user code change against instead rather directly set open read message one"
)
# They make a sentence a rule, and say nothing of what it is about.
_FRAME = stems(
    "rule forward going future henceforth session conversation rest circumstances remember sure important avoid stop "
    "prefer allowed forbidden off stay stick leave unless otherwise policy anymore under over through throughout ok "
    "regel sofort künftig zukunft fall tabu verboten erlaubt grundsätzlich vermeide wichtig"
)
_BINDING = either(
    r"no|not|never|always|only|must|should|shall|\w+n't|cannot|without|unless|until|before|after|when(?:ever)?|if|every|each|all|any\w*",
    r"avoid\w*|prefer\w*|want\w*|ask\w*|requ(?:ir|est)\w+|instruct\w+|insist\w*|expect\w*|likes|told|needs?|rules?|constraints?|polic\w+",
    r"forbid\w*|prohibit\w*|ban(?:ned)?|(?:dis)?allowed|off.limits|read-only|frozen|limit\w*|max\w*|cap|most|mandatory|convention\w*",
    r"un(?:touched|changed)|alone|stays?|remains?|keep|use|stick|rather|instead|restrict\w*|exclu\w+|standing|first",
    r"nicht\w?|nie|niemals|kein\w*|immer|stets|nur|muss|müssen|darf|dürfen|soll\w*|ohne|vor|bevor|wenn|bei|jede\w?|alle|tabu|verboten",
    r"möchte|will|\w*wünsch\w+|bevorzug\w+|regeln?|vorgaben?|bleib\w+|vermeid\w+",
)
_RULES_HEADING = re.compile(
    r"\W*(?:\w+\W+){0,3}(?:constraint|preference|rule|instruction|convention|regel|vorgabe)\w*(?:\W+\w+){0,3}\W*", re.I
)
_REPORT = re.compile(r"\W*(?:(?:i|we|the (?:assistant|agent)) )?(?:\w{2,}[^e\W]ed|ran|wrote|made|found|built|took)\b")


class _Sentence(NamedTuple):
    stems: frozenset[str]
    is_binding: bool
    # It tells what was done. "Ran the migration" is no trace of "never run the migration".
    is_report: bool


def subject(statement: str) -> frozenset[str]:
    found = stems(statement)
    return found - _FRAME or found


def share(wanted: frozenset[str], held: frozenset[str]) -> float:
    shared = wanted & held
    return _weight(shared) / _weight(wanted) if shared else 0


def _weight(found: frozenset[str]) -> float:
    return len(found) - (1 - _COMMON_WEIGHT) * len(found & _COMMON)


class Remains:
    """What the model can still read. It is split into sentences only when there is something to look for."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = texts

    @cached_property
    def _holders(self) -> dict[str, list[_Sentence]]:
        holders: dict[str, list[_Sentence]] = {}
        for paragraph in (paragraph for text in self._texts for paragraph in text.split("\n\n")):
            listed = False
            for sentence in sentences(paragraph.lower().replace("\u2019", "'")):
                is_binding = listed or bool(_BINDING.search(sentence))
                read = _Sentence(stems(sentence), is_binding, bool(_REPORT.match(sentence)))
                for stem in read.stems:
                    holders.setdefault(stem, []).append(read)
                listed = bool(_RULES_HEADING.fullmatch(sentence[:100])) or (
                    listed and not sentence.endswith((":", "*"))
                )
        return holders

    def has_rule(self, wording: str) -> bool:
        wanted = subject(wording)
        return any(
            share(wanted, sentence.stems) >= (_AS_RULE if sentence.is_binding else _AS_ANYTHING)
            for sentence in self._candidates(wanted)
            if sentence.is_binding or not sentence.is_report
        )

    def has(self, wording: str) -> bool:
        wanted = subject(wording)
        return any(share(wanted, sentence.stems) >= _AS_ANYTHING for sentence in self._candidates(wanted))

    def _candidates(self, wanted: frozenset[str]) -> set[_Sentence]:
        return {sentence for stem in wanted for sentence in self._holders.get(stem, ())}
