"""A message as the events of a stream, and those as bytes."""

import base64
import json
import struct
import zlib


def events(message):
    first = {name: count for name, count in message["usage"]["iterations"][0].items() if name != "type"}
    usage = first | {"output_tokens": 0, "service_tier": "standard"}
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None, "usage": usage}}
    for index, block in enumerate(message["content"]):
        start, deltas = _in_pieces(block)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    delta = {name: message[name] for name in ("stop_reason", "stop_sequence", "stop_details")}
    edits = {name: message[name] for name in ("context_management",) if name in message}
    yield {"type": "message_delta", "delta": delta, "usage": message["usage"]} | edits
    yield {"type": "message_stop"}


def _in_pieces(block):
    match block:
        case {"type": "text", "text": text}:
            return block | {"text": ""}, [{"type": "text_delta", "text": half} for half in _halves(text)]
        case {"type": "tool_use", "input": value}:
            deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(json.dumps(value))]
            return block | {"input": {}}, deltas
        case {"type": "compaction", "content": content} if "signature" not in block:
            delta = {"type": "compaction_delta", "content": content, "encrypted_content": None}
            return block | {"content": None}, [delta]
    return block, []


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def server_sent(event):
    return f"event: {event['type']}\ndata: {json.dumps(event, ensure_ascii=False)}  \n\n".encode()


def bedrock_frame(event):
    fields = {b":message-type": b"event", b":event-type": b"chunk", b":content-type": b"application/json"}
    headers = b"".join(bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in fields.items())
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
