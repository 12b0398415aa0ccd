"""The little context without which a reply such as "no" or "the second one" means nothing."""

import re
import textwrap

from compactview.analysis.statements.pastes import LIST_ITEM
from compactview.analysis.text.sentences import sentences
from compactview.analysis.text.words import stems, words
from compactview.history.content import call_text, file_path
from compactview.history.text import clean
from compactview.history.values import Json, as_dict, as_text

# The context of words that were typed to refuse a tool call opens with this.
REJECTED = "Rejected: "
_LENGTH = 200
_ORDINALS = ("first", "second", "third", "fourth")

_OPENS_AS_REPLY = re.compile(
    r"\W*(?:(?:yes|yeah|yep|yup|no|nope|not|neither|both|skip|ja|nein|the (?:first|second|third|last|other))\b"
    r"|\w[.)](?:\s|$))|.{0,40}\bthat one\b",
    re.IGNORECASE,
)
_CHOICE = re.compile(
    # A number before more text usually opens a list of the user's own.
    r"\W*(?:([a-fA-F])[.)]\s|([a-fA-F1-9])[.)]?(?:\W*$|,| (?:please|pls|is|sounds|seems)\b))"
    r"|.{0,60}?\b(?:(?i:option|approach|variante?) #?([a-fA-F1-9])\b(?! \w+ (?:of|to)\b)"
    r"|(?i:go(?:ing)? with|do|try|take|pick|prefer|think) #?([A-F1-9])(?![\w-]|\.\d| (?:more|\w+[^s]s)\b)"
    rf"|(?i:the ({'|'.join(_ORDINALS)})(?: one| option| approach|\W*$)))"
)
_OPTION = re.compile(r"^[#>| -]*(?:(option|approach|variante?) )?[(\[]?([a-f1-9])(?:[.):\]]| [-–—(|]).+", re.I | re.M)
_POINTS_BACK = re.compile(r"\b(?:it|that|this|them|those|these|das|es)\b", re.IGNORECASE)
_LINK = re.compile(r"\[([^\]\n]*)\]\(https?://[^)\s]*\)")


def chosen_option(turn: str, reply: str) -> str:
    """Returns the model's question and the option that the turn picks by its label, if it picks one."""
    if not (choice := _CHOICE.match(turn)):
        return ""
    label = choice[choice.lastindex or 0].lower()
    labels = (str(_ORDINALS.index(label) + 1), "abcd"[_ORDINALS.index(label)]) if label in _ORDINALS else (label,)
    options = [option for option in _OPTION.finditer(_plain(reply[-6000:])) if option[2].lower() in labels]
    if not options:
        return ""
    # Of several lists, one that names its items as options is meant, or else the last.
    line = ([option for option in options if option[1]] or options)[-1][0].strip("#>| -")
    question = _question(reply)
    return line if question in line else f"{opening(question, _LENGTH // 2)} {line}"


def proposal(turn: str, first: str, reply: str, *, is_errand: bool) -> str:
    """Returns what the turn agrees to, refuses or points at in the model's reply. Empty if it stands alone.

    `first` is the turn's first statement.
    """
    is_reply = _OPENS_AS_REPLY.match(turn) or _CHOICE.match(turn)
    if not is_reply and not (len(stems(first)) <= 3 and _POINTS_BACK.search(first)):
        return ""
    # "Commit this" points at the work, and not at the sentence with which the model's report happens to end.
    return _question(reply) or ("" if is_errand and not is_reply else _last_point(reply))


def rejected(call: Json) -> str:
    """Names the call by its command, file or plan, since the text that it would have written says little."""
    given = as_dict(call.get("input"))
    path = file_path(given)
    command = as_text(given.get("command")).strip().partition("\n")[0]
    title = as_text(given.get("plan")).strip().partition("\n")[0].lstrip("# ")
    subject = path or title or ("" if command.isidentifier() else command)
    return REJECTED + (f"{as_text(call.get('name'))} {subject}" if subject else call_text(call))


def opening(text: str, length: int = _LENGTH) -> str:
    """Cuts only between words, since half of a secret would not be recognised and masked."""
    return textwrap.shorten(clean(text[: 10 * length]), length, placeholder="…", break_on_hyphens=False)


def _question(reply: str) -> str:
    """Returns the last question near the reply's end. One that opens with "or" needs the question before it."""
    questions = [each for each in sentences(_plain(reply[-1500:])) if each.endswith("?") and words(each)]
    continues = bool(questions) and words(questions[-1])[0] in ("or", "oder")
    return " ".join(questions[-2 if continues else -1 :])


def _last_point(reply: str) -> str:
    """Returns the reply's last sentence. An item of a list would mislead, so a list is given from its introduction."""
    lines = [line for line in _plain(reply[-1500:]).splitlines() if words(line)]
    start = max((index for index, line in enumerate(lines) if not LIST_ITEM.match(line)), default=0)
    return " ".join([*sentences("".join(lines[start : start + 1]))[-1:], *lines[start + 1 :]])


def _plain(markdown: str) -> str:
    return _LINK.sub(r"\1", markdown.replace("**", ""))
