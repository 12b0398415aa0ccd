"""Prepares the statements for the Compaction page, and marks the sentences that carry them in the summary."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from django.utils.html import format_html
from markdown_it.token import Token

from compactview.analysis.secrets import MASK
from compactview.reports.compactions.statements import StatementReport
from compactview.store.models import Compaction, Entry, Statement
from compactview.web.display import markup

_SIGNS = {"missing": "✕", "reworded": "≈", "quoted": "”", "kept": "="}
_WORD = re.compile(r"[^\W_]+")
_CLOSING_PUNCTUATION = re.compile(r'[.!?)"”]+')
_WITH_TEXT = ("text", "code_inline")


class DisplayedStatement(NamedTuple):
    statement: Statement
    entry: Entry | None
    dropped_by: Compaction | None
    # Whether its sentence is marked in the summary on the page.
    is_marked: bool

    @property
    def sign(self) -> str:
        return _SIGNS[self.statement.fate]

    @property
    def closest(self) -> str:
        return markup.markdown_to_text(self.statement.closest).strip()


class MarkedSummary(NamedTuple):
    html: str = ""
    # The numbers of the statements whose sentence was found.
    numbers: frozenset[int] = frozenset()


class _Span(NamedTuple):
    """Where a statement's sentence is in the summary's text without its Markdown."""

    start: int
    stop: int
    statement: Statement


def displayed_statements(
    report: StatementReport, statements: Iterable[Statement], summary: MarkedSummary
) -> list[DisplayedStatement]:
    return [
        DisplayedStatement(
            each,
            report.entries.get(each.position),
            report.dropped_by.get(each.dropped_at_id or ""),
            each.number in summary.numbers,
        )
        for each in statements
    ]


def mark_sentences(summary: str, statements: Sequence[Statement], conversation: str) -> MarkedSummary:
    """Render a summary with the sentence of each statement marked, and followed by a link to the statement."""
    tokens = markup.parse(summary)
    paragraphs = [token for token in tokens if token.children]
    spans = list(_spans("".join(_text(paragraph) for paragraph in paragraphs), statements))
    offset = 0
    for paragraph in paragraphs:
        end = offset + len(_text(paragraph))
        if own := [span for span in spans if span.start < end and span.stop > offset]:
            paragraph.children = list(_marked(paragraph.children or [], offset, own))
        offset = end
    return MarkedSummary(markup.render(tokens, conversation), frozenset(span.statement.number for span in spans))


def _text(token: Token) -> str:
    if token.children:
        return "".join(map(_text, token.children)) + "\n"
    return token.content if token.type in _WITH_TEXT else " " * token.type.endswith("break")


def _spans(text: str, statements: Iterable[Statement]) -> Iterator[_Span]:
    """Find each sentence by its words, since the stored one may be shortened, masked, or cut out of its Markdown."""
    words = list(_WORD.finditer(text))
    spaced = f" {' '.join(word[0] for word in words)} "
    for statement in statements:
        wanted = _WORD.findall(markup.markdown_to_text(statement.closest.partition(MASK)[0]))
        if statement.closest.endswith("…"):
            wanted = wanted[:-1]
        if wanted and (found := spaced.find(f" {' '.join(wanted)} ")) >= 0:
            first = spaced.count(" ", 0, found)
            stop = words[first + len(wanted) - 1].end()
            punctuation = _CLOSING_PUNCTUATION.match(text, stop)
            yield _Span(words[first].start(), punctuation.end() if punctuation else stop, statement)


def _marked(children: list[Token], offset: int, spans: list[_Span]) -> Iterator[Token]:
    """Wrap each piece of text by itself, since a sentence may begin or end inside bold text or a link."""
    ended: list[Statement] = []
    in_link = False
    for child in children:
        end = offset + len(_text(child))
        if child.type.startswith("link"):
            in_link = child.nesting == 1
        cuts = {cut for span in spans for cut in (span.start, span.stop) if offset < cut < end}
        # Inline code is kept whole, because each piece would be drawn in a box of its own.
        for start, stop in pairwise([offset, *(sorted(cuts) if child.type == "text" else ()), end]):
            covering = [span for span in spans if span.start < stop and span.stop > start]
            piece = child.copy(content=child.content[start - offset : stop - offset])
            if covering and child.type in _WITH_TEXT:
                numbers = " ".join(str(span.statement.number) for span in covering)
                yield from (_html(format_html('<mark data-statements="{}">', numbers)), piece, _html("</mark>"))
                ended += [span.statement for span in covering if span.stop <= stop]
            else:
                yield piece
            if not in_link:
                yield from map(_link_to, ended)
                ended = []
        offset = end


def _link_to(statement: Statement) -> Token:
    link = '<a class="to-statement" id="sentence-{0}" href="#statement-{0}" title="You said: {1}">#{2}</a>'
    return _html(format_html(link, statement.number, statement.text[:200], statement.position))


def _html(content: str) -> Token:
    return Token("html_inline", "", 0, content=content)
