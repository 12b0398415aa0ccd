"""Finds the statements in a thread's messages: what people typed, a sentence or a short turn each."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from compactview.analysis.statements import ranking
from compactview.analysis.statements.pastes import typed_lines
from compactview.analysis.text.sentences import sentences
from compactview.analysis.text.words import stems, vocabulary, words
from compactview.history.content import call_text
from compactview.history.messages import Message
from compactview.history.text import clean
from compactview.history.typed import Typed
from compactview.history.values import Json

_LONGEST_STATEMENT = 600
_LONG_TURN = 500
_CONTEXT_LENGTH = 200

# A turn or a sentence that has no other words only agrees, thanks or greets.
_ASSENT = vocabulary(
    """
    yes y yeah yep yup ok okay k sure fine good great cool nice perfect right correct agreed lgtm thanks thank you thx
    please do it that this go ahead on let lets s us continue proceed keep going looks sounds is was and hi hello hey
    hmm oh ah lol ja gut danke bitte genau passt mach weiter das hallo
    """
)
# A turn that opens like this means little without what it replies to.
_REPLY = re.compile(
    r"\W*(?:(?:yes|yeah|yep|yup|no|nope|not|neither|both|skip|ja|nein|the (?:first|second|third|last|other))\b"
    r"|\w[.)](?:\s|$))|.{0,40}\b(?:option \w|that one|(?:go with|do) (?:#?\d|[A-D]\b))",
    re.IGNORECASE,
)
# A summary often keeps the task and drops the rule that came with it, so the two are separate statements.
_BEFORE_RULE = re.compile(r"(?<=\w),? (?=(?:but|and) (?:please )?(?:never|always|don['’]t|do not)\b)")
_POINTS_BACK = re.compile(r"\b(?:it|that|this|them|those|these|das|es)\b", re.IGNORECASE)


class Statement(NamedTuple):
    # Letter for letter, and so not yet safe to print or store.
    text: str
    # The number by which the caller knows the message that holds it.
    position: int
    # The question that it answers or the proposal that it refuses, if it means little without that.
    context: str = ""
    # How likely it still matters. `ranking` names the levels.
    rank: float = ranking.REMARK

    @property
    def identity(self) -> tuple[int, str]:
        """What stays the same from one compaction to the next. The rank may fall."""
        return self.position, self.text

    @property
    def subject(self) -> str:
        """What to look for in a summary. For a reply such as "no", that includes what it replies to."""
        return self.text if len(stems(self.text)) > 1 else f"{self.context} {self.text}".strip()


def extract(messages: Iterable[tuple[int, Message]], earlier: Sequence[Statement] = ()) -> list[Statement]:
    """Returns the statements in the order in which they were said, after the `earlier` ones that they continue.

    What was said twice is listed at its latest place. What was taken back is listed with the lowest rank.
    """
    found = {_key(statement): statement for statement in earlier}
    last_reply = ""
    tool_calls: dict[str, Json] = {}
    for position, message in messages:
        if message.role == "assistant":
            last_reply = message.text or last_reply
            tool_calls |= message.tool_calls
        for typed in message.typed:
            for statement in _in_turn(typed, position, last_reply, tool_calls.get(typed.tool_use_id)):
                found.pop(_key(statement), None)
                if ranking.may_take_back(statement.text):
                    found |= _taken_back(statement, found)
                found[_key(statement)] = statement
    return list(found.values())


def _key(statement: Statement) -> str:
    return " ".join([*words(statement.text), statement.context])


def _taken_back(later: Statement, earlier: dict[str, Statement]) -> dict[str, Statement]:
    last = next(reversed(earlier), None)
    return {
        key: statement._replace(rank=ranking.SETTLED)
        for key, statement in earlier.items()
        if ranking.takes_back(later.text, statement.text, is_adjacent=key == last)
    }


def _in_turn(typed: Typed, position: int, last_reply: str, tool_call: Json | None) -> Iterator[Statement]:
    lines = typed_lines(typed.text)
    is_long = sum(map(len, lines)) > _LONG_TURN
    pieces = [piece for line in lines for piece in _pieces(line) if not _is_assent(piece)]
    context = typed.question
    if typed.kind == "rejection" and tool_call:
        context = f"Rejected: {call_text(tool_call)}"
    elif typed.kind == "answer":
        # Beside its question, even a bare "Yes" is a decision.
        pieces = pieces or (typed.text.split() if context and len(typed.text.split()) == 1 else [])
    elif pieces and (_REPLY.match(typed.text) or (len(stems(pieces[0])) <= 3 and _POINTS_BACK.search(pieces[0]))):
        context = _proposal(last_reply)
    for index, piece in enumerate(pieces):
        is_reaction = typed.kind in ("rejection", "answer") and index == 0
        rank = ranking.rank(piece, is_reaction=is_reaction, is_in_long_turn=is_long)
        yield Statement(piece, position, "" if index else _opening(context), rank)


def _opening(text: str) -> str:
    """Cuts only between words, since half of a secret would not be recognised and masked."""
    return textwrap.shorten(
        clean(text[: 10 * _CONTEXT_LENGTH]), _CONTEXT_LENGTH, placeholder="…", break_on_hyphens=False
    )


def _pieces(line: str) -> Iterator[str]:
    """Yields the sentences of a line. One that is too short to mean anything alone stays with its neighbour."""
    spans: list[tuple[int, int]] = []
    end = 0
    for sentence in (part for whole in sentences(line) for part in _BEFORE_RULE.split(whole)):
        start = line.find(sentence, end)
        end = start + len(sentence)
        if _is_assent(sentence) and len(sentence) > 2:
            continue
        if spans and (len(words(sentence)) < 3 or len(words(line[slice(*spans[-1])])) < 3):
            start = spans.pop()[0]
        spans.append((start, end))
    for start, end in spans:
        piece = line[start:end]
        yield piece if len(piece) <= _LONGEST_STATEMENT else piece[:_LONGEST_STATEMENT].rsplit(" ", 1)[0]


def _is_assent(text: str) -> bool:
    """A choice such as "B" or "1+2" and a bare slash command count too: they say nothing that could be looked for."""
    return bool(re.fullmatch(r"/[\w:-]+", text)) or all(word in _ASSENT or len(word) == 1 for word in words(text))


def _proposal(reply: str) -> str:
    """Returns the last question near the end of the model's reply, or else its last sentence."""
    closing = sentences(reply[-1500:].replace("**", ""))
    return next((sentence for sentence in reversed(closing) if sentence.endswith("?")), "".join(closing[-1:]))
