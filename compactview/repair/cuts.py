"""Where a history can be cut into a part to summarise and a tail to keep."""

from collections.abc import Sequence

from compactview.history.messages import Message


def cut_points(history: Sequence[Message]) -> list[int]:
    """Each is a number of messages that the API will summarise, and after which the rest can follow the summary."""
    points = []
    waiting: set[str] = set()
    said_something = False
    for count, message in enumerate(history, 1):
        # A call that a later turn has passed over is never answered, and blocks nothing.
        if message.voice == "assistant" and history[count - 2].role == "user":
            waiting.clear()
        waiting = (waiting | message.tool_calls.keys()) - message.tool_results.keys()
        said_something = said_something or (message.voice not in ("system", "summary") and bool(message.blocks))
        following = history[count].role if count < len(history) else None
        # A tail that opens with a system message, or in the middle of a turn, loses its thinking.
        if said_something and not waiting and following not in ("system", message.role):
            points.append(count)
    return points
