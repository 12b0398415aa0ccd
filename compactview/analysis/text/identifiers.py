"""The exact values in a text: those that are useless once a letter is wrong."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, cast

IdentifierKind = Literal["url", "path", "ticket", "hash", "name"]

_EXTENSIONS = (
    "py|pyi|ipynb|js|jsx|mjs|ts|tsx|json|jsonl|yaml|yml|toml|ini|cfg|conf|env|md|rst|txt|csv|tsv|sql|sh|html|css|scss"
    "|go|rs|rb|java|kt|swift|c|h|cpp|hpp|cs|php|vue|xml|lock|log|pdf|png|jpg|svg|tf|proto|xlsx|docx|parquet|zip|gz"
)
_IDENTIFIER = re.compile(
    rf"""(?<![\w/.@~-])(?:
      (?P<url>https?://[^\s<>"'`)\]*|]*[^\s<>"'`)\]*|.,;:!?])
    | (?P<path>(?:~|\.\.?)?/?(?:[\w.@-]+/)*[\w.@-]*[\w-]{{2}}\.(?:{_EXTENSIONS})(?!\.?\w)
        | (?:~|\.\.?)?/(?:[\w.@-]+/)+[\w.@-]*\w)
    | (?P<ticket>(?:[A-Z][A-Z0-9]{{1,9}}|test|run|job|build|issue|ticket|bug|case|order|task)-\d{{2,}}(?:-\d+)*(?!\w))
    | (?P<hash>(?=[a-f-]*\d)(?=[\d-]*[a-f])
        (?:[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}|[0-9a-f]{{7,64}})(?![\w-]))
    ) | (?<!\w)(?P<name>_*[A-Za-z][A-Za-z0-9]*(?:_+[A-Za-z0-9]+)+_*|[a-z]{{2,}}(?:[A-Z][a-z0-9]+)+(?!\w))""",
    re.VERBOSE | re.ASCII,
)
# Well-known names that only look like a ticket or a file.
_COMMON = re.compile(
    r"/dev/\w+|(?:UTF|SHA|ISO|RFC|AES|RSA|COVID|GPT|IEEE|PEP)-[\d-]+|(?i:node|next|vue|nuxt|three|chart)\.js"
)
_TOKEN = re.compile(r"\S{4,}")
# Longer runs without a space are encoded data.
_LONGEST = 500


class Identifier(NamedTuple):
    text: str
    kind: IdentifierKind
    start: int
    end: int


def identifiers(text: str) -> Iterator[Identifier]:
    """In order and without overlap. Numbers are left out, since years and fractions identify nothing."""
    for token in _TOKEN.finditer(text):
        word = token[0]
        if len(word) <= _LONGEST and not (word.isalpha() and word[1:].islower()):
            for found in _IDENTIFIER.finditer(text, *token.span()):
                if not _COMMON.fullmatch(found[0]):
                    yield Identifier(found[0], cast(IdentifierKind, found.lastgroup), *found.span())


def telling_part(identifier: Identifier) -> str:
    """What stays the same however it is written: a path may be relative, and a hash shortened."""
    if identifier.kind == "path":
        return identifier.text.rpartition("/")[2]
    if identifier.kind == "url":
        return identifier.text.partition("://")[2].partition("#")[0].removeprefix("www.").rstrip("/")
    return identifier.text[:7] if identifier.kind == "hash" else identifier.text
