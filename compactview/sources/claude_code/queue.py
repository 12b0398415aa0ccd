"""Messages that a person typed while the agent was working, which older clients write down only as queue operations.

`enqueue` holds the text. It then leaves the queue by `remove` when it is passed to the model within the turn, by
`dequeue` when it starts a turn and gets a user line of its own, or by `popAll` when the person takes it back. Newer
clients also write a `queued_command` attachment, before or after the `remove`.
"""

from datetime import datetime
from typing import NamedTuple

from compactview.history.messages import Message
from compactview.history.notices import is_client_command
from compactview.history.values import as_dict, decode_strict
from compactview.sources.claude_code.lines import File, Line
from compactview.sources.sessions.undo import UndoableDict, UndoLog

# Bounds the work for each line of a file whose queue never empties.
_MAX_QUEUED = 200


class _Item(NamedTuple):
    uuid: str
    message: Message
    # True once a line of the history has repeated it.
    is_written: bool = False
    is_removed: bool = False
    removed_at: datetime | None = None


class Queues:
    """Follows each file's queue. The client's own notifications are left out, since it does not log all their moves."""

    def __init__(self, log: UndoLog) -> None:
        self._items = UndoableDict[File, tuple[_Item, ...]](log)
        self._was_dequeued = UndoableDict[File, bool](log)
        self._enqueued = UndoableDict[tuple[File, datetime, bytes], bool](log)

    def read(self, line: Line, *, starts_call: bool) -> dict[str, Message]:
        """Returns the messages that enter the history just before this line of the main agent, by their uuids."""
        if line.kind == "queue-operation":
            self._operate(line)
            return {}
        items = list(self._items.get(line.file, ()))
        if not items:
            return {}
        typed = line.message.typed if line.message and line.kind == "user" else ()
        is_turn = any(part.kind == "turn" for part in typed)
        if line.message and (is_turn or line.kind == "attachment"):
            items = _with_written(items, line.message)
        due = [item for item in items if (starts_call or is_turn) and _was_removed_before(item, line)]
        if is_turn:
            # A turn that did not come from the queue shows that a restart has emptied it.
            items = [item for item in items if self._was_dequeued.get(line.file) and not item.is_written]
        elif starts_call:
            self._was_dequeued[line.file] = False
        self._items[line.file] = tuple(item for item in items if item not in due)
        return _unwritten(due)

    def left_in(self, file: File) -> list[Message]:
        """Returns what was typed, and neither withdrawn nor passed to a call, as far as the file goes."""
        return list(_unwritten(list(self._items.get(file, ()))).values())

    def _operate(self, line: Line) -> None:
        operation, message = line.fields.get("operation"), line.side_copy
        items = list(self._items.get(line.file, ()))
        if operation == "enqueue":
            if message and _is_persons(message) and not self._is_repeated(line, message):
                self._items[line.file] = (*items[-_MAX_QUEUED:], _Item(line.uuid, message))
            return
        named = [i for i in items if not i.is_removed and (message is None or i.message.meaning == message.meaning)]
        if operation == "remove" and named:
            items[items.index(named[0])] = named[0]._replace(is_removed=True, removed_at=line.time)
        elif operation in ("dequeue", "popAll", "popOne"):
            gone = named if operation == "popAll" else named[:1]
            items = [item for item in items if item not in gone]
        self._items[line.file] = tuple(items)
        self._was_dequeued[line.file] = operation == "dequeue" and bool(items)

    def _is_repeated(self, line: Line, message: Message) -> bool:
        """A file can repeat its own history, and these lines have no uuid to show it."""
        if (time := line.time) is None:
            return False
        is_known = (line.file, time, message.key) in self._enqueued
        self._enqueued[line.file, time, message.key] = True
        return is_known


def _is_persons(message: Message) -> bool:
    if message.is_missing and not message.is_placeholder:
        return False  # A purge removed it because it was in no history.
    is_task = message.text.startswith("{") and "task_id" in as_dict(decode_strict(message.text))
    return (message.voice == "human" and not is_task) or is_client_command(message.text)


def _with_written(items: list[_Item], written: Message) -> list[_Item]:
    """Marks the first item that the message repeats."""
    for index, item in enumerate(items):
        is_same = item.message.meaning == written.meaning or (written.words and item.message.words == written.words)
        if is_same and not item.is_written:
            return [*items[:index], item._replace(is_written=True), *items[index + 1 :]]
    return items


def _was_removed_before(item: _Item, line: Line) -> bool:
    """Queue operations are written at once and other lines after a delay, so the file's order alone does not tell."""
    return item.is_removed and (item.removed_at is None or (line.time or item.removed_at) >= item.removed_at)


def _unwritten(items: list[_Item]) -> dict[str, Message]:
    return {i.uuid: i.message for i in items if not i.is_written and not is_client_command(i.message.text)}
