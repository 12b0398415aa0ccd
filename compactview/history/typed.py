"""What a person typed, including the words that a client passes to the model inside a tool result.

The patterns match only at the start of a result, so that a file or a log which quotes them is not taken for a person.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from compactview.history.notices import own_words

TypedKind = Literal["turn", "mid-turn", "rejection", "answer"]


class Typed(NamedTuple):
    kind: TypedKind
    text: str
    # The question that an answer replies to, if the result repeats it.
    question: str = ""
    # The id of the tool call that was rejected, or that asked the question.
    tool_use_id: str = ""


_REJECTION = re.compile(
    r"(?:Error: )?(?:The user doesn.t want to (?:proceed with this tool use|take this action)"
    r"|Permission for this (?:tool use|action) was denied|User rejected tool use|Denied by user"
    r"|The user rejected permission to use this specific tool call)"
)
_FEEDBACK = re.compile(r"[^\n]*?\b(?:[Tt]he user said|with the following feedback):\s*(.*)", re.DOTALL)
_FEEDBACK_TRAILER = "\n\nNote: The user's next message may contain"
# The client writes this as the feedback when a person leaves a set of questions unfinished.
_UNFINISHED = re.compile(r"The user (?:wants to clarify these questions|has indicated they have provided enough)")
_LISTED_ANSWER = re.compile(r'^- "(.*)"\n +Answer: (.*(?:\n(?!- ").*)*)', re.MULTILINE)

_ANSWERS = re.compile(
    r"(?:(?:The u|U)ser(?:'s)? (?:has )?(?:answered|responded|responses?|answers?|replied)(?: (?:to )?your questions?)?"
    r"|Your questions? ha(?:ve|s) been answered):\s*"
)
_ANSWERS_TRAILER = re.compile(r"\.\s+(?:You can now continue with|Read the answers carefully)[^\n]*\s*\Z")
_QUOTED_QUESTION = re.compile(r'(?:\A|, )"((?:(?!", ").){1,2000}?)"=(?="|\()')
_ANNOTATION = re.compile(r" (?:selected preview:\n|(?:user )?notes: )")
_NOTES = re.compile(r" (?:user )?notes: (.*)", re.DOTALL)
_NUMBER = re.compile(r"^\d{1,2}[.)] +", re.MULTILINE)

# On the wire, a message that was typed during a turn is a reminder in a tool result or beside one.
_MID_TURN = re.compile(
    r"(?:\A|\n)<system-reminder>\s*The user sent (?:a new|the following) message[^:\n]*:\n(.*?)"
    r"(?:\n\n(?:IMPORTANT: After completing|Please address this message|This is how)[^\n]*)?\s*</system-reminder>"
    r"(?=\s*(?:\Z|<system-reminder>))",
    re.DOTALL,
)


def is_rejection(result: str) -> bool:
    """Whether the text of a tool result says that the person did not let the tool run."""
    return _REJECTION.match(result) is not None


def typed_in_text(text: str, kind: TypedKind) -> Iterator[Typed]:
    if words := own_words(text):
        yield Typed(kind, words)
    yield from _mid_turn(text)


def typed_in_result(result: str, tool_use_id: str) -> Iterator[Typed]:
    """Yields the feedback that came with a rejection, the answers to questions, and messages typed meanwhile."""
    if is_rejection(result):
        feedback = _FEEDBACK.match(_without_reminders(result))
        said = feedback[1].partition(_FEEDBACK_TRAILER)[0].strip() if feedback else ""
        if _UNFINISHED.match(said):
            for question, answer in _LISTED_ANSWER.findall(said):
                yield Typed("answer", answer.strip(), question, tool_use_id)
        elif said:
            yield Typed("rejection", said, tool_use_id=tool_use_id)
    elif opening := _ANSWERS.match(result):
        for question, answer in _answers(_ANSWERS_TRAILER.sub("", _without_reminders(result[opening.end() :]))):
            if answer.strip():
                yield Typed("answer", answer.strip(), question, tool_use_id)
    yield from _mid_turn(result)


def _without_reminders(result: str) -> str:
    return result.partition("\n<system-reminder>")[0].rstrip()


def _mid_turn(text: str) -> Iterator[Typed]:
    if "<system-reminder>" in text and "The user sent " in text:
        yield from (Typed("mid-turn", words) for found in _MID_TURN.findall(text) if (words := own_words(found)))


def _answers(text: str) -> Iterator[tuple[str, str]]:
    """Yields each question with its answer, from `"question"="answer"` pairs, a numbered list or plain text."""
    if _QUOTED_QUESTION.match(text):
        _, *pieces = _QUOTED_QUESTION.split(text)
        for question, given in zip(pieces[::2], pieces[1::2], strict=True):
            # The preview of an option is the model's own text.
            choice, notes = _ANNOTATION.split(given)[0], _NOTES.search(given)
            chosen = choice[1:].removesuffix('"') if choice.startswith('"') else ""
            yield question, f"{chosen}\n{notes[1]}" if notes else chosen
    else:
        yield from (("", answer) for answer in (_NUMBER.split(text) if _NUMBER.match(text) else [text]))
