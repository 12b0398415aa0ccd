"""The messages at the end of a file, which no call has read: a last prompt, a rejection, or a whole session."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from compactview.history.calls import Call
from compactview.history.contexts import Context
from compactview.history.messages import Message


class Ending(NamedTuple):
    """Where one agent stands at the end of one file."""

    # The latest call that the context holds, and its key.
    key: str
    call: Call
    context: Context
    queued: Sequence[Message]


def trailing_messages(endings: Iterable[Ending]) -> dict[str, tuple[Message, ...]]:
    """Returns the messages after each of these calls, by its key. Of files that end on one call, the longest counts."""
    found: dict[str, tuple[Message, ...]] = {}
    for key, call, context, queued in endings:
        unread = islice(context.backwards(), max(0, context.length - _length_after(call)))
        messages = (*reversed([node.message for node in unread]), *queued)
        if len(messages) > len(found.get(key, ())):
            found[key] = messages
    return found


def _length_after(call: Call) -> int:
    if call.boundary and call.boundary.after is not None:
        return call.boundary.after.length
    return (call.context.length if call.context else 0) + (call.reply is not None)
