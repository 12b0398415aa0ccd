"""The words of a text that carry its meaning, reduced so that their English and German inflections are equal."""

import re
from functools import lru_cache

STEM_LETTERS = 5


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


ENGLISH = vocabulary(
    """
    a about after again all also always am an and any anything are as at be because been before being both but by can
    cannot could did do does doing don done dont each either else ever every everything for from had has have he her
    here his how i if in into is isn it its just let ll may me might more most much must my never no nor not nothing
    now of on once one only or other our out own please re really s shall she should so some something such t than
    that the their them then there these they thing things this those to too until up us ve very was we were what
    whatever when whenever where which while who why will with without won would you your
    """
)
GERMAN = vocabulary(
    """
    ab aber alle allem allen aller alles als also am an auch auf aus bei beim bevor bin bis bitte da damit dann darf
    darfst das dass dein deine dem den denn der des dich die dies diese diesem diesen dieser dieses dir doch du durch
    dürfen ein eine einem einen einer eines er es etwas für hab habe haben hast hat hier ich ihr im immer in ist ja
    jede jedem jeden jeder jedes jetzt kann kannst kein keine keinem keinen keiner können mal man mehr mein meine
    meinen mich mir mit muss musst müssen nach nicht nichts nie niemals noch nur ob oder ohne schon sehr sein sich sie
    sind so soll sollen sollst stets um und uns unser unsere unter vom von vor war was wenn werden wie wir wird wurde
    wurden zu zum zur über
    """
)
_EMPTY = ENGLISH | GERMAN
# Scripts without spaces are read in overlapping pairs of characters.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_ENDING = re.compile(r"(?<=...)(?:ings?|ed|es|en|ers?|e|ly|(?<!s)s)$")
_PARTICIPLE = re.compile(r"ge(?=[^nmt].{3,}(?:t|en)$)")
_PLAIN = str.maketrans("äöü", "aou")


def words(text: str) -> list[str]:
    lowered = text.lower()
    return _WORD.findall(lowered) + ([] if text.isascii() else _PAIR.findall(lowered))


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, set(words(text)) - _EMPTY))


def _root(word: str) -> str:
    root = _ENDING.sub("", word[2:] if _PARTICIPLE.match(word) else word).translate(_PLAIN)
    # As in "logging" and "skipped".
    return root[:-1] if len(root) > 3 and root[-1] == root[-2] else root


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    return _root(word)[:STEM_LETTERS] if word.isalpha() else word
