"""The same text for an agent that calls the API itself. Its public name is `compactview.repair.user_words`."""

from collections.abc import Iterable
from typing import Any

from compactview.analysis.statements.extraction import Statement, extract
from compactview.history.messages import Message
from compactview.repair.hook import text


def user_words(messages: Iterable[Any]) -> str:
    """Returns a record of what the user said in these messages, to send after a summary of them. It may be empty.

    Pass the whole history, a kept tail included, as dictionaries or the SDK's objects. If it holds the record from an
    earlier compaction, that is carried on, and stands for everything before it, the earlier summary included.
    """
    history: list[Message] = []
    earlier: list[Statement] = []
    left_out = 0
    for message in (Message(_plain(each)) for each in messages):
        _, opening, rest = message.text.rpartition(f"{text.OPENING_TAG}\n")
        record, closing, following = rest.partition(text.CLOSING_TAG)
        if message.role == "user" and opening and closing:
            earlier, left_out = text.read(record)
            history = [Message({"role": "user", "content": following})]
        else:
            history.append(message)
    return text.write(extract(enumerate(history), earlier), left_out_before=left_out)


def _plain(value: Any) -> Any:
    """Returns the value as JSON. An attachment's `source` is left out: it holds no words, and may be an open file."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items() if name != "source"}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else value
