"""What a summary gives as the user's words, and whether a person typed them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from compactview.analysis.text.words import stems, words
from compactview.history.content import block_text, call_text, full_text
from compactview.history.messages import Message
from compactview.history.values import as_text

_QUOTE = r"[\"“„](?P<words>[^\"“”]{1,600})[\"”“](?P<after>[^\n]{0,40})"
_ATTRIBUTED = re.compile(
    r"(?<!\ba )(?<!end[ -])\b(?:user|human|nutzer(?:in)?|benutzer(?:in)?)"
    r"(?:(?: (?!not\b|never\b)\w+){0,2}? (?:said|says|asked|wrote|typed|requested|instructed|told \w+|replied|answered"
    r"|responded|confirmed|approved|agreed|stated|sagte|schrieb|bat|fragte)(?: (?:with|explicitly|me))?"
    r"|['’]s(?: \w+){0,3}? (?:request|message|words|instruction|reply|answer)(?: was| is)?)"
    r"[:,*\s]*(?=[\"“„][^\"“”\n]{12})" + _QUOTE,
    re.IGNORECASE,
)
_LIST_HEADING = re.compile(
    r"^[#*\d. ]*(?:all )?(?:user(?:['’]s)? messages|(?:alle )?(?:be)?nutzernachrichten)[^\n]{0,40}\n",
    re.IGNORECASE | re.MULTILINE,
)
_ITEM = re.compile(r"(?P<marker>[ \t]*(?:[-*•]|\d{1,3}[.)]) +)(?P<text>.*)")
_SECTION = re.compile(r"#|[*\d. ]*[A-ZÄÖÜ][\w /&-]{2,40}\**:\**\s*$|\**\d\. \**(?:Pending|Current|Optional)")
# An item may start with a label, such as "Message 2:".
_LISTED_QUOTE = re.compile(r"(?:\**(?:\w+ )?(?:message|request|user|turn)(?: \d+)?\**:\** *)?" + _QUOTE, re.IGNORECASE)
# The request for the summary is a user's message too, and a client does not record it. Nor does it record all of its
# commands and notices.
_CLIENTS_OWN = re.compile(
    r"summar|zusammenfass|\A\W*/\w|request interrupted|continue (?:the conversation|from where)|tool loaded"
    r"|(?:text only|not call any tools)",
    re.IGNORECASE,
)
# In square brackets a summariser describes what it left out.
_OMISSION = re.compile(r"\[[^\]]*\]?|<[^>]*>")
_ADMITTED = re.compile(r"\W*(?:implicit|implied|inferred|assumed)", re.IGNORECASE)
_ASKS_A_PERSON = re.compile(r"(?<!t)ask|question|human|user|confirm|approv|plan|skill|elicit", re.IGNORECASE)
# The share of a quotation's words that a passage must have: summaries mend spelling and leave words out.
_QUOTED = 0.6


class Quotation(NamedTuple):
    text: str
    # Whether the summary adds that these words were only implied.
    is_implied: bool = False
    # Whether it is an item in the list of the user's messages that has no quotation marks, and so may be a paraphrase.
    is_bare: bool = False


def quotations(summary: str) -> list[Quotation]:
    """Returns the items of the summary's list of user messages, and what it quotes the user as saying elsewhere."""
    attributed = (Quotation(found["words"]) for found in _ATTRIBUTED.finditer(summary))
    return [each for each in (*_listed(summary), *attributed) if not _CLIENTS_OWN.search(each.text)]


def _listed(summary: str) -> Iterator[Quotation]:
    headings = list(_LIST_HEADING.finditer(summary))
    indent = None
    for line in summary[headings[-1].end() :].splitlines() if headings else ():
        if _SECTION.match(line):
            return
        if item := _ITEM.match(line):
            depth = len(line) - len(line.lstrip())
            indent = depth if indent is None else indent
            if depth < indent:
                return
            if depth == indent:
                quote = _LISTED_QUOTE.match(item["text"])
                if quote:
                    yield Quotation(quote["words"], is_implied=bool(_ADMITTED.match(quote["after"])))
                else:
                    yield Quotation(item["text"], is_bare=True)


def never_typed(quoted: Sequence[Quotation], messages: Sequence[Message], other_sources: Sequence[str]) -> list[str]:
    """Returns the quotations that match nothing which reached the model in the user's name."""
    sources = [*_in_the_users_name(messages), *other_sources]
    typed = [message.words for message in messages if message.words]
    # A summary may run two turns together.
    passages = [*typed, *map(" ".join, pairwise(typed)), *sources]
    # Nearly every quotation is found in a short turn, so the client's long notices are read only when one is not.
    spelling_of, stems_of = cache(_spelled), cache(stems)
    times_listed = Counter(_spelled(each.text) for each in quoted)
    invented = []
    for each in quoted:
        text = _OMISSION.sub(" ", each.text)
        phrase = _spelled(text)
        if each.is_implied:
            is_invented = sum(phrase in _spelled(turn) for turn in typed) < times_listed[phrase]
        elif any(phrase in spelling_of(source) or _mostly_in(stems_of(text), stems_of(source)) for source in passages):
            is_invented = False
        else:
            is_invented = not each.is_bare or (len(words(text)) > 3 and said_by_assistant(text, messages))
        if is_invented:
            invented.append(each.text)
    return list(dict.fromkeys(invented))


def said_by_assistant(text: str, messages: Sequence[Message]) -> bool:
    return any(_spelled(text) in _spelled(message.text) for message in messages if message.voice == "assistant")


def _spelled(text: str) -> str:
    return f" {' '.join(words(text))} "


def _mostly_in(wanted: frozenset[str], vocabulary: frozenset[str]) -> bool:
    found = len(wanted & vocabulary)
    # Typing mistakes are looked for only in a turn of ordinary length, since a long text has a near match for anything.
    if len(vocabulary) < 100 and found < _QUOTED * len(wanted) <= 2 * found + 1:
        found += sum(bool(get_close_matches(stem, vocabulary, 1, 0.75)) for stem in wanted - vocabulary)
    return found >= _QUOTED * len(wanted)


def _in_the_users_name(messages: Sequence[Message]) -> Iterator[str]:
    """Yields what people typed, and what a summariser cannot tell from it: the client's lines, and chosen options.

    An earlier summary counts too, so that a claim is reported where it first appears.
    """
    questions: set[str] = set()
    for message in messages:
        for id_, call in message.tool_calls.items():
            if _ASKS_A_PERSON.search(as_text(call.get("name"))):
                questions.add(id_)
                yield call_text(call)
        if message.voice == "tool":
            answered = message.tool_results.keys() & (questions | message.rejected_calls)
            yield from (message.words, message.text, *(block_text(message.tool_results[id_]) for id_ in answered))
        elif message.voice != "assistant":
            yield full_text(message)
