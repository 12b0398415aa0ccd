"""Clients and loggers put words of their own round a summary. These are neither a trace nor a claim."""

import re

from compactview.history.messages import NOT_LOGGED

_OPENING = re.compile(
    r"\A\s*This session is being continued from a previous conversation[^\n]*?(?:below:|conversation\.(?=\s*\n)|$)",
    re.M,
)
_CLOSING = re.compile(
    r"^(?:If you need specific details from before compaction|(?:Please c|C)ontinue the conversation from where"
    r"|Recent messages are preserved verbatim).*",
    re.MULTILINE,
)
# Some clients end the summary with a full stop of their own, whatever it ended in.
_ADDED_STOP = re.compile(r"(?:(?<=[^.][.!?])|(?<=```))\.\Z")
# Loggers shorten long text, and say so at its end.
_CUT_SHORT = re.compile(r"[\[<(][^\[<(]*(?:truncated|elided|\d (?:more )?char)[^\[<(]*[\]>)]\s*\Z", re.IGNORECASE)


def is_cut_short(summary: str) -> bool:
    return NOT_LOGGED in summary or bool(_CUT_SHORT.search(summary[-80:]))


def without_wrapper(summary: str) -> str:
    text = _CLOSING.sub("", _OPENING.sub("", summary)).strip()
    return text[:-1] if _ADDED_STOP.search(text[-4:]) else text
