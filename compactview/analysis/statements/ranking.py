"""How likely a statement still matters, from 0 to 1.

The rank only orders statements and decides whether a missing one deserves a warning. Every statement is listed and
judged whatever its rank, so the few English and German cues here need not be complete.
"""

import re
from functools import lru_cache

from compactview.analysis.text.patterns import Either
from compactview.analysis.text.words import stems

# A standing rule; a decision, correction or preference; any other remark; a question; something done or taken back.
RULE, DECISION, REMARK, QUESTION, SETTLED = 0.9, 0.6, 0.35, 0.2, 0.1
# The circumstances move a rank by a little. These are the lowest ranks of the first two levels.
LIKELY_RULE, LIKELY_DECISION = 0.8, 0.5

_FILLER = r"(?:(?:oh|ok|okay|yes|yeah|no|and|but|also|just|please|pls|actually|bitte|und|aber)\W+)*"
_CLAUSE = rf"(?:^|(?<=[.!,;:(—] )|(?<= - )|(?<=\band )|(?<=\bbut )|(?<=\bso )){_FILLER}"
# "Before you go on" is about this moment, and "before you commit" about every time.
_NEXT_STEP = r" (?:continue|proceed|(?:go|move) on|\w+ (?:this|that)\b)"
_RULE = Either(
    rf"{_CLAUSE}(?:never(?! mind| seen| had| \w+[^e]ed\b)|always(?! the\b)|only (?:ever|use)|under no)",
    rf"{_CLAUSE}(?:don'?t|do not)(?! (?:worry|bother|just|stop|know|think|see|understand|get|tell me|we|you|i|they)\b)",
    rf"{_CLAUSE}(?:when(?:ever)?|before|after|(?:each|every|any) time) you(?! (?:said|say|did|click|\w+[^e]ed)\b)"
    rf"(?!.*, you (?:see|get|can)\b|{_NEXT_STEP})",
    r"(?:you|we|must|should|to|are|is) (?:never|always)(?! have\b| \w+[^e]ed\b)",
    r"must(?! (?:have|be (?:a|the|some\w*))\b)|mustn't|you (?:cannot|can't|may not)|(?:is|are) forbidden",
    rf"from now on|going forward|{_CLAUSE}in (?:the )?future,|at all times|off.limits|not allowed",
    r"niemals|stets|ab (?:jetzt|sofort)|künftig|auf keinen fall|verboten|tabu|darfst .*(?:nicht|kein\w*|nur)",
    r"^(?!ich |wir |es |das |der |die |keine )\w+e (?:\w+ ){0,3}(?:nie|immer|nur|nicht|kein\w*)|^bevor du",
)
_DECISION = Either(
    rf"{_CLAUSE}no(?! (?:\S+ ){{1,2}}(?:was|were|got|happened|appear\w*|shows? up)\b)",
    rf"{_CLAUSE}(?:nope|not|use|using|keep|leave|stick|stay|skip|drop|ignore|avoid|defer|revert|limit|follow)",
    rf"{_CLAUSE}(?:ask me|(?:check|confirm) with me|be sure|refrain|exclude|when \w+ing)",
    r"prefer\w*|rather|instead|only|without|unless|until|default|for now|remember",
    r"let'?s (?:not|keep|use|avoid|stick|skip|leave)|(?:go|going) with|please use|we use|not to|stop \w+ing",
    r"i(?:'d| would)? (?:like|want|hate)(?! to)|needs? to|has to|i(?:'ll| will) (?:do|handle|merge|push)",
    r"(?:we|i) (?:don'?t|do not|won't|never) (?:need|want|use|do)|(?:that|if) you (?:don't|didn't|do not)",
    rf"every(?! time)|whenever|before (?:you(?!{_NEXT_STEP})|\w+ing)|throughout|at most|no more than",
    r"approval|permission|sign-off",
    r"nein|bitte (?:\w+ )?(?:nicht|kein\w*)|^(?:nie|nur)|ohne|statt|lieber|soll\w*|jede[mnr]?|vorher",
    r"verwende\w*|benutze|nutze|vermeide|lass|möchte|wichtig|dürfen",
)
# These mark a decision about as often as they mark a complaint or a passing request.
_WEAK_CUE = Either(r"should(?:n't)?|make sure|ensure|each|no need|muss|müssen|immer|wenn du")
# Requests that are carried out within the turn, and so are done by the time of any later compaction.
_ERRAND = Either(
    rf"^{_FILLER}(?:(?:can|could) (?:you|we) |let'?s |now |then )*(?:commit|push|merge[d]?|rebase|run|fix|check|look"
    r"|have a look|read|review|show|explain|tell|give me|continue|go (?:on|ahead)|try|proceed|done"
    r"|wait|hang on|discuss|weiter|zeige?|(?:create|open|draft|mark) (?:\w+ ){0,2}(?:pr|pull request))"
)
# "It seems to always fail" reports a fault, and sets no rule.
_OBSERVED = re.compile(r"\b(?:caus(?:es?|ed|ing)|seem(?:s|ed)?|appears?|tends?)(?: \S+){0,4} to (?:never|always)\b")
_RECURS = Either(r"each|every|before (?:you|\w+ing)|with me")
# A prohibition that ends with the turn.
_FOR_THE_MOMENT = Either(r"yet|right now|this time|for the moment|(?:don'?t|do not) \w+ anything(?=[,.]|$)|noch nicht")
_EXACT_VALUE = re.compile(r"`|\s--\w|\s#?\d+\b")
_HEDGES_OR_AGREES = Either(r"maybe|perhaps|i guess|vielleicht|^(?:yes|yeah|yep|yup|ja)")
_SHORT_SENTENCE, _LONG_SENTENCE = 8, 20
_REQUEST = Either(r"(?:can|could|would|will) (?:you|we)|kannst du|können wir")
_TAKES_BACK = Either(
    r"never ?mind|scratch that|forget|disregard|ignore (?:that|what|my|the (?:last|previous|earlier))|changed my mind",
    r"no longer|any ?more|after all|on second thought|take (?:that|it) back|(?:you|we) (?:may|can) now|you may",
    r"(?:is|it's|are) (?:fine|ok|okay|allowed) (?:now|to)|feel free|vergiss|nicht mehr|doch|darfst (?:jetzt|wieder)",
)
_REPLACES = Either(r"actually|instead|from now on|ab (?:jetzt|sofort)|stattdessen")
_POINTERS = stems(
    "never mind nevermind scratch forget disregard ignore changed take back actually said earlier previous last "
    "rule instruction longer applies second thought vergiss gesagt regel anweisung gilt"
)
_EVERYTHING = Either("all|everything|alle|alles")
_QUOTATION = re.compile(r'"[^"]{20,}"|“[^”]{20,}”|„[^“]{20,}“')
# The share of a statement's words that a later one must repeat to take it back.
_SAME_SUBJECT = 0.4


def _plain(text: str) -> str:
    return _QUOTATION.sub("it", text.lower().replace("’", "'").replace("*", "")).lstrip(" .(")


def rank(text: str, *, is_reaction: bool = False, is_in_long_turn: bool = False) -> float:
    """`is_reaction` is for words that answer a question or refuse an action. A long turn may be pasted prose."""
    plain = _plain(text)
    is_question = "?" in plain[-4:]
    if is_question and not _REQUEST.search(plain):
        return QUESTION
    length = len(plain.split())
    if _RULE.search(_OBSERVED.sub("", plain)):
        found = REMARK if _FOR_THE_MOMENT.search(plain) else RULE
    elif _ERRAND.match(plain) and length <= 12 and not _RECURS.search(plain):
        found = REMARK if _DECISION.search(plain) else SETTLED
    elif plain.endswith(":") and length <= _SHORT_SENTENCE:
        # It only announces a list or a paste.
        found = SETTLED
    elif _DECISION.search(plain) and not plain.endswith(":"):
        found = DECISION
    elif not is_question and (is_reaction or (_WEAK_CUE.search(plain) and not is_in_long_turn)):
        return LIKELY_DECISION
    else:
        found = REMARK + 0.05 * bool(_EXACT_VALUE.search(plain))
    # People state rules and decisions briefly, and think aloud at length. What they agree to is usually done at once.
    doubts = min(2, is_question + is_in_long_turn + (length > _LONG_SENTENCE) + _HEDGES_OR_AGREES.search(plain))
    return round(found + 0.05 * (is_reaction - doubts), 2)


@lru_cache(maxsize=4096)
def may_take_back(text: str) -> bool:
    plain = _plain(text)
    return (
        not plain.endswith("?") and "t forget" not in plain and (_TAKES_BACK.search(plain) or _REPLACES.search(plain))
    )


def takes_back(later: str, earlier: str, *, is_adjacent: bool) -> bool:
    """Whether a statement for which `may_take_back` holds withdraws an earlier one."""
    if subject := stems(later) - _POINTERS:
        about = stems(earlier)
        return bool(about) and len(subject & about) >= _SAME_SUBJECT * len(about)
    # "Scratch that" names nothing, and so means what was just said.
    return _TAKES_BACK.search(_plain(later)) and (is_adjacent or _EVERYTHING.search(later.lower()))
