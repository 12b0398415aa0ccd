"""A streamed response, put together as the message that the same call would have returned whole."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from compactview.history.values import BadRecord, Json, TooDeep, as_count, as_dict, as_dicts, as_text

EVENT_TYPES = frozenset(
    {"message_start", "message_delta", "message_stop", "ping"}
    | {"content_block_start", "content_block_delta", "content_block_stop"}
)
_APPENDED = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


def is_stream(text: str) -> bool:
    return text.lstrip("\ufeff \r\n").startswith(("event:", "data:", "id:", "retry:", ":"))


def as_stream(events: Iterable[Json]) -> str:
    return "".join(f"event: {as_text(event.get('type'))}\ndata: {json.dumps(event)}\n\n" for event in events)


def from_bedrock_frames(data: bytes) -> str:
    """Bedrock wraps each event, in base64, in a binary frame: two lengths, a checksum, headers, payload, a checksum."""
    events, start = [], 0
    while (length := int.from_bytes(data[start : start + 4])) >= 16 and start + length <= len(data):
        payload = as_dict(
            json.loads(data[start + 12 + int.from_bytes(data[start + 4 : start + 8]) : start + length - 4])
        )
        failure = {"type": "error", "error": {"type": "api_error", "message": payload.get("message")}}
        events.append(
            as_dict(json.loads(base64.b64decode(as_text(payload["bytes"])))) if "bytes" in payload else failure
        )
        start += length
    return as_stream(events)


def assemble(stream: str) -> tuple[Json, bool]:
    """Returns the response body, and whether the stream got as far as its final usage."""
    message: Json = {}
    blocks: dict[int | None, Json] = {}
    pieces: dict[tuple[int | None, str], list[str]] = defaultdict(list)
    finished = False
    for event in _events(stream):
        kind, index, delta = event.get("type"), as_count(event.get("index")), as_dict(event.get("delta"))
        if kind == "message_start":
            message = as_dict(event.get("message"))
            blocks = dict(enumerate(as_dicts(message.get("content"))))
        elif kind == "content_block_start":
            blocks[index] = as_dict(event.get("content_block"))
        elif kind == "content_block_delta" and index in blocks:
            if name := _APPENDED.get(as_text(delta.get("type"))):
                pieces[index, name].append(as_text(delta.get(name)))
            elif delta.get("type") == "citations_delta":
                blocks[index]["citations"] = [*as_dicts(blocks[index].get("citations")), delta.get("citation")]
            else:
                # Signature and compaction deltas replace their fields.
                blocks[index] |= {name: value for name, value in delta.items() if name != "type"}
        elif kind == "content_block_stop" and event.get("incomplete"):
            # The API leaves such a block out of the message, and the next block takes its index.
            blocks.pop(index, None)
            for name in _APPENDED.values():
                pieces.pop((index, name), None)
        elif kind == "message_delta":
            finished = True
            message |= delta | _known(event, "type", "delta", "usage")
            message["usage"] = as_dict(message.get("usage")) | _known(as_dict(event.get("usage")))
        elif kind == "error":
            message = message | {"error": event.get("error")} if message else event
    for (index, name), texts in pieces.items():
        _append(blocks.get(index, {}), name, "".join(texts))
    if message and message.get("type") != "error":
        message["content"] = list(blocks.values())
        for block in message["content"]:
            if block.get("type") == "fallback":
                message["model"] = as_dict(block.get("to")).get("model", message.get("model"))
    return message, finished


def _known(fields: Json, *besides: str) -> Json:
    return {name: value for name, value in fields.items() if value is not None and name not in besides}


def _append(block: Json, name: str, text: str) -> None:
    if name != "partial_json":
        block[name] = as_text(block.get(name)) + text
    else:
        # A stream may end in the middle of a tool's input.
        with suppress(ValueError, RecursionError):
            block["input"] = json.loads(text)


def _events(stream: str) -> Iterator[Json]:
    import httpx2  # Imported late: most logs hold no stream, and it is slow to load.

    # Editors trim the blank line that ends the last event.
    body = (stream.lstrip("\ufeff") + "\n\n").encode("utf-8", "replace")
    response = httpx2.Response(
        200, headers={"content-type": "text/event-stream"}, content=body, request=httpx2.Request("POST", "/")
    )
    torn = False
    for event in httpx2.EventSource(response, max_event_size=None):
        if torn:
            raise BadRecord("an event in the middle of the stream is not JSON")
        try:
            yield as_dict(json.loads(event.data or "{}"))
        except ValueError:
            torn = True
        except RecursionError:
            raise TooDeep from None
