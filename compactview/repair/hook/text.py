"""Writes the user's statements as a text for a model that has only a summary, and reads such a text again."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from compactview.analysis.secrets import mask
from compactview.analysis.statements import ranking
from compactview.analysis.statements.extraction import Statement
from compactview.analysis.statements.replies import REJECTED
from compactview.analysis.text.sentences import sentences
from compactview.history.notices import USER_WORDS_TAG
from compactview.history.text import clean, counted

# Above 10,000 characters, Claude Code gives the model only a preview. It counts them in UTF-16.
MAX_LENGTH = 9_500
OPENING_TAG, CLOSING_TAG = f"<{USER_WORDS_TAG}>", f"</{USER_WORDS_TAG}>"

# It describes and does not command, since a model may take commands in a reminder for a prompt injection.
_INTRODUCTION = (
    "This is a record of what the user said earlier in this conversation, oldest first and in their own words. "
    "It is history, not a new request. One-off requests in it, such as to commit, push or delete, may be done already "
    "and give no permission to do so again. Preferences and decisions still stand, unless something said later "
    "overrides them. Pasted output and plain agreement are left out."
)
_REPLYING, _REFUSING = "in reply to", "refusing the tool call"
_ENTRY = re.compile(rf"^\d+\. (?:\[({_REPLYING}|{_REFUSING}) “(.*?)”\] )?(.*)", re.MULTILINE)
_GAP = "[…]"
_LEFT_OUT = re.compile(r"^Left out for lack of room: ([\d,]+)", re.MULTILINE)
# Recorded text must not be able to end the record, or the client's reminder around it.
_STRUCTURAL_TAG = re.compile(rf"<(?=/?(?:system-reminder|{USER_WORDS_TAG}))")
# The most that an entry's number and the gaps beside it add to a statement.
_OVERHEAD = 14


def write(statements: Sequence[Statement], transcript: str = "", *, left_out_before: int = 0) -> str:
    """Returns the text, or "" if nothing was said. The statements must be in the order in which they were said."""
    if not statements:
        return ""
    location = [f"The full transcript is in {_printable(transcript)}"] if transcript else []
    room = MAX_LENGTH - _length("\n\n".join([OPENING_TAG, _INTRODUCTION, _omission(10**6), *location, CLOSING_TAG]))
    chosen = _chosen(statements, room)
    entries = (f"{number}. {entry}" for number, entry in enumerate(_entries(statements, chosen), 1))
    left_out = left_out_before + len(statements) - len(chosen)
    parts = [_INTRODUCTION, "\n".join(entries), *([_omission(left_out)] if left_out else []), *location]
    return "\n".join([OPENING_TAG, "\n\n".join(parts), CLOSING_TAG])


def read(text: str) -> tuple[list[Statement], int]:
    """Returns the statements of a text that `write` made, at negative positions, and how many it had left out."""
    entries, left_out = _ENTRY.findall(text), _LEFT_OUT.search(text)
    statements = [
        Statement(sentence, position, "" if index else context, ranking.rank(sentence, is_reaction=bool(context)))
        for position, (relation, subject, words) in enumerate(entries, -len(entries))
        for context in [REJECTED + subject if relation == _REFUSING else subject]
        for index, sentence in enumerate(sentences(words.replace(_GAP, "\n")))
    ]
    return statements, int(left_out[1].replace(",", "")) if left_out else 0


def _chosen(statements: Sequence[Statement], room: int) -> dict[int, str]:
    """Returns those that fit, by their index and ready to print. Of equally important ones the later come first."""
    chosen = {}
    for index in sorted(
        range(len(statements)), key=lambda index: (_importance(statements[index]), index), reverse=True
    ):
        text, _, context, _ = statements[index]
        if len(text) + len(context) + _OVERHEAD > room:
            continue
        written = _introduced(context) + _printable(text)
        if (size := _length(written) + _OVERHEAD) <= room:
            chosen[index] = written
            room -= size
    return chosen


def _introduced(context: str) -> str:
    relation = _REFUSING if context.startswith(REJECTED) else _REPLYING
    subject = _printable(context.removeprefix(REJECTED)).replace("”]", '"]')
    return f"[{relation} “{subject}”] " if context else ""


def _importance(statement: Statement) -> float:
    """A rule must not come back without the words that lifted it, however casual they were."""
    return 1 if ranking.may_take_back(statement.text) else statement.rank


def _entries(statements: Sequence[Statement], chosen: dict[int, str]) -> Iterator[str]:
    """Yields a line for each turn, and for each answer where one message answers several questions."""
    turns: list[list[int]] = []
    for index, statement in enumerate(statements):
        if not turns or statement.context or statement.position != statements[index - 1].position:
            turns.append([])
        turns[-1].append(index)
    for turn in turns:
        if any(index in chosen for index in turn):
            runs = groupby(turn, chosen.__contains__)
            entry = " ".join(_joined([chosen[index] for index in run]) if fits else _GAP for fits, run in runs)
            # A closing colon announced something pasted.
            yield f"{entry} {_GAP}" if entry.endswith(":") else entry


def _joined(pieces: list[str]) -> str:
    """Lines without a full stop, such as the items of a list, would otherwise run into each other."""
    return " ".join([*(piece if piece[-1:] in ".!?:;," else f"{piece};" for piece in pieces[:-1]), pieces[-1]])


def _omission(count: int) -> str:
    return f"Left out for lack of room: {counted(count, 'statement')}, those least likely to matter still."


def _printable(text: str) -> str:
    return _STRUCTURAL_TAG.sub("&lt;", mask(" ".join(clean(text).split())))


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
