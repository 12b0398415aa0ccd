"""JSON through msgspec, which is several times faster than the standard library, wherever both give equal values."""

import json
from typing import Any

import msgspec

from compactview.history.values import check_depth, encode

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


def strict_value(text: str | bytes) -> Any:
    """None for all that is not one strictly valid value, which includes lone surrogates, NaN and infinities."""
    try:
        return _decode(text)
    except (ValueError, RecursionError):
        return None


def loads(data: bytes) -> Any:
    return strict_value(data) or json.loads(data)


def dumps(parsed: object) -> bytes:
    """For a value that was read from JSON. It is spelled otherwise than by `encode`, so no message's key uses it."""
    try:
        data = _encode(parsed)
    except (ValueError, RecursionError):
        return encode(parsed)
    check_depth(parsed, data)
    # msgspec writes NaN and the infinities as null.
    return encode(parsed) if b"null" in data and strict_value(data) != parsed else data
