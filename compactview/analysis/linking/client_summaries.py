"""Recognises a summary that a client had written in an ordinary call, and then put in place of its history.

The call that wrote it is the writer. Clients show the writer their history either as messages or flattened into one
text. They trim and wrap its reply, put it anywhere in the next request, and may keep messages before and after it.
"""

import re
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

from compactview.history.calls import Call
from compactview.history.content import full_text
from compactview.history.messages import Message
from compactview.history.values import as_text

LONG_REPLY = 200
# The place of a summary that stands in the request's `system` parameter, and not in one of its messages.
SYSTEM_PROMPT = -1
# A summary is looked for among this many messages at the start of a request, and at its end.
_OPENING_MESSAGES = 8
_CLOSING_MESSAGES = 3
# The share of a summary that must be found in a text, since clients cut off its opening or its end.
_BULK = 0.6
_PIECE_LENGTH = 30
_OPENING_WORDS = 8
_WORDS_COMPARED = 40

_SUMMARY_TAGS = re.compile(r".*<summary>(.+)</summary>", re.DOTALL)
_ASKS_FOR_SUMMARY = re.compile(
    r"summar|zusammen|condens|compact|compress|recap|hand-?o(?:ff|ver)|checkpoint|context extraction|extracted context",
    re.IGNORECASE,
)
# What opens a reply in a flattened history: "AI: ", "[Assistant]: ", or the same as XML or JSON.
_SPEAKER = re.compile(
    r"\b(?:assistant|ai|aimessage|agent|model|claude|bot)\b[^\w\n]{0,3}[:>\],(\n]\W{0,20}"
    r"(?:(?:content|type|text)[\"']?[:=\"',>]\W{0,20}){0,4}",
    re.IGNORECASE,
)
_TOOL_ID = re.compile(r"\btoolu_\w+")
_WORD = re.compile(r"\w+")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


def summary_text(reply: Message | None, *, is_declared: bool = False) -> str:
    """Returns what a client would keep of this reply if it had asked for a summary, or "" if it is too short."""
    if reply is None or (len(reply.text) < LONG_REPLY and not is_declared) or reply.compaction_blocks:
        return ""
    tagged = _SUMMARY_TAGS.match(reply.text)
    return (tagged[1] if tagged else reply.text).strip()


def wrote(writer: Call, boundary: Call) -> bool:
    """Whether the summary that a client wrote down holds the writer's."""
    written = " ".join(summary_text(writer.reply, is_declared=writer.writes_summary).split())
    return bool(written and boundary.reply and written in " ".join(boundary.reply.text.split()))


def may_be_writer(call: Call) -> bool:
    return call.context is not None and (call.context.length >= 3 or is_flattened(call))


def is_flattened(call: Call) -> bool:
    """Whether the call asks for a summary and has no replies among its messages, so that any history is quoted."""
    if call.context is None or call.context.length > _OPENING_MESSAGES:
        return False
    messages = call.context.messages()
    if any(message.role == "assistant" for message in messages):
        return False
    return any(map(_ASKS_FOR_SUMMARY.search, (call.system, *(message.text for message in messages))))


def opening_words(text: str, start: int = 0) -> str:
    """Returns the words by which a reply is found again in a flattened history, or "" if it has too few."""
    words = _words(text[start : start + 30 * _OPENING_WORDS], _OPENING_WORDS)
    return " ".join(words) if len(words) == _OPENING_WORDS else ""


def quoted_replies(call: Call) -> Iterator[tuple[str, str]]:
    """Yields ("tool", id) or ("opening", words) for each reply that the call's text seems to quote, latest first."""
    text = _request_text(call)
    matches = [*_TOOL_ID.finditer(text), *_SPEAKER.finditer(text)]
    for match in sorted(matches, key=lambda match: -match.start()):
        if match.re is _TOOL_ID:
            yield "tool", match[0]
        elif words := opening_words(text, match.end()):
            yield "opening", words


def quotes(call: Call, reply: Message | None) -> bool:
    """Whether the call's text quotes this very reply, and not just another that opens alike."""
    if reply is None:
        return False
    text = _request_text(call)
    if any(tool in text for tool in reply.tool_calls):
        return True
    return bool(reply.text) and " ".join(_words(reply.text, _WORDS_COMPARED)) in " ".join(_words(text))


def has_bulk_of(text: str, summary: str) -> bool:
    return _share_in(text, summary) >= _BULK


def _share_in(text: str, summary: str) -> float:
    """Returns how much of the summary is in the text, from 0 to 1. White space is ignored."""
    text, summary = "".join(text.split()), "".join(summary.split())
    if not summary or len(text) < _BULK * len(summary):
        return 0
    pieces = [summary[start : start + _PIECE_LENGTH] for start in range(0, len(summary), _PIECE_LENGTH)]
    return sum(piece in text for piece in pieces) / len(pieces)


def possible_summaries(call: Call) -> Iterator[tuple[int, str]]:
    """Yields the texts of a request that could hold a summary, each with the index of its message."""
    messages = call.context.messages() if call.context else []
    for index, message in enumerate(messages):
        is_closing = index >= len(messages) - _CLOSING_MESSAGES and message.role != "assistant"
        if index < _OPENING_MESSAGES or is_closing:
            yield from ((index, as_text(block.get("text"))) for block in message.blocks)
    yield SYSTEM_PROMPT, call.system


def place_of_summary(call: Call, writer: Call) -> int | None:
    """Returns the index of the message that holds the writer's summary, SYSTEM_PROMPT, or None."""
    share, place = _best_match(call, writer)
    return place if share >= _BULK else None


def share_held(call: Call, writer: Call) -> float:
    return _best_match(call, writer)[0]


def _best_match(call: Call, writer: Call) -> tuple[float, int]:
    summary = summary_text(writer.reply)
    return max(((_share_in(text, summary), index) for index, text in possible_summaries(call)), key=itemgetter(0))


def swaps_in(call: Call, writer: Call, history: Call, previous: Call | None) -> bool:
    """Whether `call` is the first on its branch to have the writer's reply in place of what that summarises.

    `history` is the call whose messages the writer was shown, and `previous` the one that gave the latest reply.
    """
    # A summary may repeat most of the one before it, so it is not enough that `previous` has the bulk of it.
    if previous is not None and share_held(previous, writer) >= share_held(call, writer):
        return False
    place = place_of_summary(call, writer)
    if place is None or call.context is None or writer.context is None or history.context is None:
        return False
    messages = call.context.messages()
    earlier = {message.meaning for message in previous.context.messages()} if previous and previous.context else ()
    if place != SYSTEM_PROMPT and messages[place].meaning in earlier:
        return False  # A window has slid over an ordinary reply.
    if place == 0 and messages[0].role == "assistant" and previous is writer:
        return False
    sent = {message.meaning for message in messages}
    summarised = [message for message in history.context.messages() if message.role != "system"]
    # A client that says which calls write summaries may ask for the next one at once, and in the same words.
    is_new_history = writer.writes_summary or sent.isdisjoint(message.meaning for message in summarised)
    if place == 0 and previous is None and is_new_history:
        return True
    # A client that merely prunes its history can look like this too, so a summary must have been asked for.
    request = next((node.message for node in writer.context.backwards() if node.message.role == "user"), None)
    if request is None or request.meaning in sent:
        return False
    is_asked_for = history is not writer or _ASKS_FOR_SUMMARY.search(request.text)
    return bool(is_asked_for) and any(each.meaning not in sent for each in summarised if each is not request)


def all_text(call: Call) -> str:
    """Returns everything that the model could read in the request, with the system prompt."""
    return "\n".join([call.system, *map(full_text, call.context.messages() if call.context else [])])


def _request_text(call: Call) -> str:
    return _ESCAPED_SPACE.sub(" ", all_text(call))


def _words(text: str, count: int | None = None) -> list[str]:
    return [match[0] for match in islice(_WORD.finditer(_ESCAPED_SPACE.sub(" ", text)), count)]
