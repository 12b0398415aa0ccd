"""One small call, and ways to read what is made of it."""

import io
import json

from compactview.sources.calls import read_calls
from compactview.sources.exports import export
from compactview.sources.reader import Reader

URL = "https://api.anthropic.com/v1/messages"
REQUEST = {"model": "claude-opus-5-5", "system": "Be brief.", "messages": [{"role": "user", "content": "Grüß dich"}]}
RESPONSE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-opus-5-5",
    "content": [{"type": "text", "text": "Hello there"}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 12, "output_tokens": 5},
}
RECORD = {"request": REQUEST, "response": RESPONSE}
LINE = json.dumps(RECORD, ensure_ascii=False) + "\n"
START = RESPONSE | {"content": [], "stop_reason": None, "usage": {"input_tokens": 12, "output_tokens": 1}}
EVENTS = [
    {"type": "message_start", "message": START},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hello "}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "there"}},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}},
    {"type": "message_stop"},
]


def sse(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events)


def wrapped(url=URL, headers=None, request=REQUEST, response=RESPONSE):
    return {"request": {"url": url, "headers": headers or {}, "body": request}, "response": {"body": response}}


def read(data, **options):
    """The records and the reader, from bytes, text or a JSON value."""
    data = data if isinstance(data, bytes | str) else json.dumps(data)
    reader = Reader(io.BytesIO(data if isinstance(data, bytes) else data.encode()), "log", **options)
    return list(reader), reader


def calls(data):
    records, reader = read(data)
    assert reader.problems == []
    return read_calls(records)


def call(data):
    (only,) = calls(data)
    return only


def problem(data):
    (only,) = read(data)[1].problems
    return only.message


def exported(data):
    records, reader = read(data)
    assert reader.problems == []
    return [value for value in map(json.loads, export.lines(records)) if export.MARKER not in value]
