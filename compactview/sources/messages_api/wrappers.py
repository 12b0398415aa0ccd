"""Requests and responses as HTTP recorders write them: a body, in one of many spellings, with URL and headers."""

import base64
import json
import re
import zlib
from typing import Any
from urllib.parse import unquote

import brotli  # type: ignore[import-untyped]
import zstandard

from compactview.history.values import BadRecord, Json, TooDeep, as_dict, as_text
from compactview.sources.files.limits import MAX_RECORD, MIB
from compactview.sources.messages_api import event_stream

_MESSAGES_ENDPOINT = re.compile(
    r"/v1/messages/?$"
    r"|/model/(?P<bedrock>.*(?:anthropic|arn(?::|%3A)).*)/invoke(?:-with-response-stream)?$"
    r"|/publishers/anthropic/models/(?!count-tokens)(?P<vertex>[^/]+)(?::|%3A)(?:streamR|r)awPredict$"
)
_BODY_KEYS = ("body", "parsed_body")
_WRAPPER_KEYS = frozenset({*_BODY_KEYS, "url", "uri", "headers"})
_API_PATH = re.compile(r"/v\d\w*/.|/model/")


def is_wrapped(side: object) -> bool:
    if not isinstance(side, dict) or "messages" in side or side.get("type") in ("message", "error"):
        return False
    return not _WRAPPER_KEYS.isdisjoint(side)


def url_of(side: Json) -> str:
    return as_text(side.get("url") or side.get("uri") or side.get("path"))


def is_other_endpoint(side: Json) -> bool:
    url, method = url_of(side), as_text(side.get("method")).upper()
    return method not in ("", "POST") or (bool(url) and not _MESSAGES_ENDPOINT.search(url.partition("?")[0]))


def names_other_endpoint(record: Json) -> bool:
    """Only an API path counts here: a record's own `path` may be the logging program's, and its `url` just a host."""
    return bool(_API_PATH.search(url_of(record))) and is_other_endpoint({"url": url_of(record)})


def model_in(url: str) -> str:
    match = _MESSAGES_ENDPOINT.search(url.partition("?")[0])
    return unquote(match["bedrock"] or match["vertex"] or "").rpartition("/")[2] if match else ""


def header(side: Json, name: str) -> str:
    if not (headers := side.get("headers")):
        return ""
    pairs = headers.items() if isinstance(headers, dict) else headers if isinstance(headers, list) else ()
    values: list[object] = []
    for pair in pairs:
        if isinstance(pair, dict):
            pair = (pair.get("name"), pair.get("value"))
        if isinstance(pair, list | tuple) and len(pair) == 2 and as_text(pair[0]).lower() == name:
            values += pair[1] if isinstance(pair[1], list) else [pair[1]]
    return ",".join(map(as_text, values))


def status_of(side: Json) -> object:
    status = side.get("code") or side.get("status_code") or side.get("statusCode") or side.get("status")
    return status.get("code") if isinstance(status, dict) else status


def opened(side: Json) -> Json:
    """Returns the wrapper with one `body`: parsed JSON, an event stream, other text, or None."""
    body = next((side[name] for name in _BODY_KEYS if side.get(name) is not None), side.get("content"))
    rest = {name: value for name, value in side.items() if name not in (*_BODY_KEYS, "content")}
    return rest | {"body": decode_body(body)}


def decode_body(body: Any) -> Any:
    if isinstance(body, dict):
        if "string" in body:
            return decode_body(body["string"])
        if "base64_string" in body:
            return decode_body(from_base64(as_text(body["base64_string"])))
        if body.get("type") in ("json", "text", "binary", "none"):
            return decode_body(body.get("content"))
    if isinstance(body, bytes):
        body = _text(body)
    if isinstance(body, list) and body and as_text(as_dict(body[0]).get("type")) in event_stream.EVENT_TYPES:
        return event_stream.as_stream(map(as_dict, body))
    if isinstance(body, str) and body.lstrip().startswith("{"):
        try:
            return json.loads(body)
        except ValueError as error:
            raise BadRecord(f"a body is not valid JSON: {error}") from None
        except RecursionError:
            raise TooDeep from None
    return None if body == "" else body


def from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise BadRecord("a body is not valid base64") from None


def _text(body: bytes) -> str:
    try:
        body = _decompressed(body)
        if len(body) > MAX_RECORD:
            raise BadRecord(f"a compressed body expands to more than {MAX_RECORD // MIB} MiB")
        return event_stream.from_bedrock_frames(body) if body.startswith(b"\0") else body.decode()
    except BadRecord:
        raise
    except (ValueError, zlib.error, zstandard.ZstdError, brotli.error, RecursionError):
        raise BadRecord("a body is neither UTF-8 text nor gzip, zstd or Brotli; record it decoded") from None


def _decompressed(body: bytes) -> bytes:
    """Stops soon after MAX_RECORD bytes. Recorders keep Content-Encoding on a decoded body, so it cannot be trusted."""
    if body.startswith((b"\x1f\x8b", b"\x78\x01", b"\x78\x9c", b"\x78\xda")):
        return zlib.decompressobj(wbits=zlib.MAX_WBITS | 32).decompress(body, MAX_RECORD + 1)
    if body.startswith(zstandard.FRAME_HEADER):
        return zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True).read(MAX_RECORD + 1)
    if body.startswith(b"\0") or "\ufffd" not in body[:100].decode(errors="replace")[:-3]:
        return body
    # Brotli has no signature, so it is assumed for whatever is not text.
    return bytes(brotli.Decompressor().process(body, output_buffer_limit=MAX_RECORD + 1))
