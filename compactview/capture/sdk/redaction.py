"""Runs the user's `redact` hook on each record before it is written."""

import inspect
import json
import re
from collections.abc import Callable
from contextvars import ContextVar
from itertools import groupby

from compactview.capture.delivery.writer import encode
from compactview.capture.exchanges import Json
from compactview.capture.warn_once import WarnOnce

Hook = Callable[[Json], Json | None]

# Calls made by the hook itself are not recorded, because each would run the hook again without end.
inside_hook = ContextVar("compactview_inside_hook", default=False)

_DELTA_FIELDS = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}
_DATA = re.compile(r"^data:(.*)", re.MULTILINE)


class Redaction:
    def __init__(self, hook: Hook) -> None:
        if not callable(hook) or inspect.iscoroutinefunction(hook):
            raise TypeError("redact must be a plain function that takes a record and returns it.")
        self._hook = hook
        self._failed = WarnOnce()

    def line(self, record: Json) -> bytes | None:
        """Return the redacted record as a line of the log, or None if the hook skips it or fails."""
        if isinstance(stream := record.get("response"), str) and _DATA.search(stream):
            record["response"] = _with_deltas_joined(stream)
        token = inside_hook.set(True)
        try:
            redacted = self._hook(record)
            if redacted is None:
                return None
            if not isinstance(redacted, dict):
                raise TypeError
            return encode(redacted)
        except BaseException as error:
            # The error's own text may quote the very thing that was to be removed.
            self._failed.warn(
                "the redact hook raised or returned no JSON object (%s); calls on which it fails are not recorded",
                type(error).__name__,
            )
            return None
        finally:
            inside_hook.reset(token)


def _with_deltas_joined(stream: str) -> str:
    """Join consecutive deltas of an event stream, because a hook would miss a secret that is split over two events."""
    events = []
    for data in _DATA.findall(stream):
        try:
            event = json.loads(data)
        except ValueError:
            continue  # The stream broke off within this event.
        if isinstance(event, dict) and event.get("type") != "ping":
            events.append(event)
    joined = []
    for (_, field), group in groupby(events, _block_and_field):
        run = list(group)
        if field:
            run[0]["delta"][field] = "".join(event["delta"][field] for event in run)
        joined += run[:1] if field else run
    return "".join(f"event: {event.get('type')}\ndata: {json.dumps(event, ensure_ascii=False)}\n\n" for event in joined)


def _block_and_field(event: Json) -> tuple[object, str | None]:
    """Return the index of an event's content block and, for a delta, the field that holds its text."""
    delta = event.get("delta")
    return event.get("index"), _DELTA_FIELDS.get(delta.get("type", "")) if isinstance(delta, dict) else None
