"""Represents a document as a list of parts, and renders it as Markdown. A template renders the same parts as HTML.

Parts hold only plain text, so secrets are masked in one place and each format does its own escaping.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, TypeVar

from compactview.history.text import clean

# The characters of a date with its time and zone.
_SHORT_CELL = 26


@dataclass(frozen=True)
class Heading:
    kind: ClassVar = "heading"
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar = "paragraph"
    text: str
    # Set in bold before the text.
    lead: str = ""
    # The CSS class that the HTML report gives it.
    tone: str = ""
    # Whether backticks mark code, as they do in a fix. In recorded text they are only characters.
    has_code: bool = False


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    # Whether the last column holds figures.
    has_figures: bool = False

    @property
    def styled_rows(self) -> list[list[tuple[str, str]]]:
        """Pair each cell with its column's style: a `short` one fits on a line, and `prose` has to wrap."""
        widths = [max(map(len, column)) for column in zip(self.head, *self.rows, strict=True)]
        styles = ["short" if width <= _SHORT_CELL else "prose" for width in widths]
        styles[-1] = "figure" if self.has_figures else "prose"
        return [list(zip(row, styles, strict=True)) for row in self.rows]


@dataclass(frozen=True)
class Verbatim:
    kind: ClassVar = "verbatim"
    text: str


@dataclass(frozen=True)
class Picture:
    kind: ClassVar = "picture"
    label: str
    media_type: str
    base64: bytes


Part = Heading | Paragraph | Table | Verbatim | Picture
_Part = TypeVar("_Part", bound=Part)

# Markdown viewers make links of bare addresses, mentions and ticket numbers, even escaped ones, but never in code.
_WORD = re.compile(r"[^\s|`\\“”()]+|[|`\\]")
_CODE_OR_WORD = re.compile(rf"(?P<code>`[^`]+`)|{_WORD.pattern}")
_LINKABLE = re.compile(r"//|@|\w\.[^\W\d]{2}|www\.|#\w|\w:[^\W\d]")
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_START = re.compile(r"^(\d+(?=[.)])|(?=[-+=]))")


def map_text(part: _Part, change: Callable[[str], str]) -> _Part:
    """Return a copy of the part with `change` applied to every string in it."""

    def changed(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [changed(item) for item in value]
        return change(value) if isinstance(value, str) else value

    return replace(part, **{field.name: changed(getattr(part, field.name)) for field in fields(part)})


def as_markdown(parts: Iterable[Part]) -> str:
    return "\n\n".join("\n".join(_lines(part)) for part in parts) + "\n"


def _lines(part: Part) -> Iterator[str]:
    match part:
        case Heading(level, text):
            yield f"{'#' * level} {_escape(text)}"
        case Paragraph(text, lead, has_code=has_code):
            text = _escape(text, has_code=has_code)
            yield f"**{_escape(lead)}** {text}" if lead else _LIST_START.sub(r"\1\\", text)
        case Table(head, rows, has_figures):
            rule = ["---"] * (len(head) - 1) + ["--:" if has_figures else "---"]
            yield from (f"| {' | '.join(map(_escape, row))} |" for row in (head, rule, *rows))
        case Verbatim(text):
            text = clean(text)
            fence = "`" * (max(map(len, re.findall("`+", text + "\n``"))) + 1)
            yield from (f"{fence}text", text, fence)
        case Picture(label):
            yield f"*{_escape(label)}: the picture is in the HTML report.*"


def _escape(text: str, *, has_code: bool = False) -> str:
    """Return the text on one line, escaped so that a Markdown viewer makes neither markup nor links of it."""
    return (_CODE_OR_WORD if has_code else _WORD).sub(_escape_word, " ".join(clean(text).split()))


def _escape_word(word: re.Match[str]) -> str:
    if word.lastgroup == "code":
        return word[0]
    return f"`{word[0]}`" if _LINKABLE.search(word[0]) else _MARKUP.sub(r"\\\g<0>", word[0])
