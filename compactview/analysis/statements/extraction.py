"""Finds the statements in a thread's messages: what people typed, a sentence or a short turn each."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from compactview.analysis.statements import ranking, replies
from compactview.analysis.statements.pastes import only_introduces, review_comments, typed_lines
from compactview.analysis.text.sentences import sentences
from compactview.analysis.text.words import stems, vocabulary, words
from compactview.history.messages import Message
from compactview.history.typed import Typed
from compactview.history.values import Json

_LONGEST_STATEMENT = 600
_LONG_TURN = 500
# With fewer words than this, a person may well have repeated the model's by chance.
_SHORTEST_COPY = 6
_REPLIES_QUOTED = 3

# A turn or a sentence that has no other words only agrees, thanks or greets.
_ASSENT = vocabulary(
    """
    yes y yeah yep yup ok okay k sure fine good great cool nice perfect right correct agreed lgtm thanks thank you thx
    please do it that this go ahead on let lets s us continue proceed keep going looks sounds is was and hi hello hey
    hmm oh ah lol ja gut danke bitte genau passt mach weiter das hallo
    """
)
# A summary often keeps the task and drops the rule that came with it, so the two are separate statements.
_BEFORE_RULE = re.compile(r"(?<=\w),? (?=(?:but|and) (?:please )?(?:never|always|don['’]t|do not)\b)")
_ASKS_ABOUT = re.compile(r"\b(?:explain|clarify|you (?:said|wrote|meant?)|erkläre?)\b", re.IGNORECASE)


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
        if len(stems(self.text)) > 1:
            return self.text
        return f"{self.context.removeprefix(replies.REJECTED)} {self.text}".strip()


def extract(messages: Iterable[tuple[int, Message]], earlier: Sequence[Statement] = ()) -> list[Statement]:
    """Returns the statements in the order in which they were said, after the `earlier` ones that they continue.

    What was said twice is listed at its latest place. What was taken back is listed with the lowest rank.
    """
    found = {_key(statement): statement for statement in earlier}
    latest_replies = deque([""], maxlen=_REPLIES_QUOTED)
    tool_calls: dict[str, Json] = {}
    for position, message in messages:
        if message.role == "assistant":
            latest_replies += [message.text] if message.text else []
            tool_calls |= message.tool_calls
        for typed in message.typed:
            for statement in _in_turn(typed, position, latest_replies, tool_calls.get(typed.tool_use_id)):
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


def _in_turn(typed: Typed, position: int, latest: Sequence[str], tool_call: Json | None) -> Iterator[Statement]:
    lines, last_reply = typed_lines(typed.text), latest[-1]
    is_long = sum(map(len, lines)) > _LONG_TURN
    pieces = [piece for line in lines for piece in _pieces(line) if not _is_assent(piece)]
    # A turn of one line has no paste after it that it could introduce.
    if "\n" in typed.text.strip():
        pieces = [piece for piece in pieces if not only_introduces(piece)]
    context, option = typed.question, ""
    if typed.kind == "rejection" and tool_call:
        context = replies.rejected(tool_call)
    elif typed.kind == "answer":
        # Beside its question, even a bare "Yes" is a decision.
        pieces = pieces or (typed.text.split() if context and len(typed.text.split()) == 1 else [])
    elif option := replies.chosen_option(typed.text, last_reply):
        # Beside the option that it names, even a bare "B" is a decision.
        context, pieces = option, pieces or lines[:1]
    elif pieces:
        is_errand = ranking.rank(pieces[0]) == ranking.SETTLED
        context = replies.proposal(typed.text, pieces[0], last_reply, is_errand=is_errand)
    # Without a question, a piece of the reply may have been copied to choose it.
    asks = any("?" in piece or _ASKS_ABOUT.search(piece) for piece in pieces)
    comments, written = review_comments(lines), _unformatted(" ".join(latest)) if asks else ""
    for index, piece in enumerate(pieces):
        is_reaction = index == 0 and (typed.kind in ("rejection", "answer") or bool(option))
        rank = ranking.rank(piece, is_reaction=is_reaction, is_in_long_turn=is_long)
        is_copied = len(piece.split()) >= _SHORTEST_COPY and _unformatted(piece) in written
        if (piece in comments or is_copied) and rank < ranking.LIKELY_RULE:
            # A review comment is pasted to have it fixed at once, and a piece of the reply to ask about it.
            rank = min(rank, ranking.SETTLED)
        yield Statement(piece, position, "" if index else replies.opening(context), rank)


def _unformatted(text: str) -> str:
    """A terminal shows a reply without its Markdown, and wraps its lines."""
    return " ".join(text.replace("*", "").replace("`", "").split())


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
    """A bare label such as "B" and a bare slash command count too: alone, they say nothing to look for."""
    return bool(re.fullmatch(r"/[\w:-]+", text)) or all(word in _ASSENT or len(word) == 1 for word in words(text))
