"""A client puts words of its own round a summary. They are neither a trace nor a claim."""

import re

_OPENING = re.compile(
    r"\A\s*This session is being continued from a previous conversation[^\n]*?(?:below:|conversation\.(?=\s*\n)|$)",
    re.M,
)
_CLOSING = re.compile(
    r"^(?:If you need specific details from before compaction|(?:Please c|C)ontinue the conversation from where"
    r"|Recent messages are preserved verbatim).*",
    re.MULTILINE,
)


def without_wrapper(summary: str) -> str:
    return _CLOSING.sub("", _OPENING.sub("", summary)).strip()
