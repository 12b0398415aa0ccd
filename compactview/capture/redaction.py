"""Runs a team's hook on a record before it is written."""

import inspect
import json
import re
from collections.abc import Callable
from contextvars import ContextVar
from itertools import groupby

from compactview.capture.alarms import Alarm
from compactview.capture.exchanges import Json
from compactview.capture.sinks import encode

Hook = Callable[[Json], Json | None]

# A hook may itself call the model, and recording that call would never end.
inside_hook = ContextVar("compactview_inside_hook", default=False)

_PIECES = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}
_DATA = re.compile(r"^data:(.*)", re.MULTILINE)


class Redaction:
    def __init__(self, hook: Hook) -> None:
        if not callable(hook) or inspect.iscoroutinefunction(hook):
            raise TypeError("redact must be a plain function that takes a record and returns it.")
        self._hook = hook
        self._failed = Alarm()

    def line(self, record: Json) -> bytes | None:
        if isinstance(stream := record.get("response"), str) and _DATA.search(stream):
            record["response"] = _with_whole_texts(stream)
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


def _with_whole_texts(stream: str) -> str:
    """Joins each run of deltas, since no pattern finds a secret that is split over two events."""
    events = []
    for data in _DATA.findall(stream):
        try:
            event = json.loads(data)
        except ValueError:
            continue  # The stream broke off within this event.
        if isinstance(event, dict) and event.get("type") != "ping":
            events.append(event)
    joined = []
    for (_, field), group in groupby(events, _piece_of):
        run = list(group)
        if field:
            run[0]["delta"][field] = "".join(event["delta"][field] for event in run)
        joined += run[:1] if field else run
    return "".join(f"event: {event.get('type')}\ndata: {json.dumps(event, ensure_ascii=False)}\n\n" for event in joined)


def _piece_of(event: Json) -> tuple[object, str | None]:
    delta = event.get("delta")
    return event.get("index"), _PIECES.get(delta.get("type", "")) if isinstance(delta, dict) else None
