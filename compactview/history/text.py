"""Recorded text made safe for database columns, pages and terminals."""

import re

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|\([A-Z])")


def clean(text: str) -> str:
    """Drops terminal codes and marks what cannot be shown: NUL, other controls and halves of surrogate pairs."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub("\ufffd", _TERMINAL_CODE.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def escaped(text: str) -> str:
    """For JSON text, which can spell out what `clean` only marks."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(clean(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def whole_words(text: str, limit: int) -> str:
    """Like `one_line`, but never ends within a word. Erasing a secret would not find a stored half of it."""
    words = " ".join(clean(text).split())
    return words if len(words) <= limit else words[:limit].rpartition(" ")[0] + "…"


def short_path(subject: str) -> str:
    """Shortens a long absolute path to its last two parts, since its start is the same on every line."""
    is_long_path = len(subject) > 40 and re.match(r"/|[A-Za-z]:\\", subject) and " " not in subject
    return "…/" + "/".join(re.split(r"[/\\]", subject)[-2:]) if is_long_path else subject


def folded(text: str) -> str:
    """For matching a phrase: letter case and runs of white space make no difference."""
    return " ".join(text.casefold().split())


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
