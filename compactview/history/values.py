"""Recorded JSON: reading fields that may hold anything, and turning values into bytes and keys."""

import base64
import hashlib
import json
from typing import Any

import msgspec

Json = dict[str, Any]

KEY_BYTES = 16
MAX_NESTING = 200


class BadRecord(ValueError):
    """A record cannot be used. The message names the cause and is shown to the user."""


class TooDeep(BadRecord):
    def __init__(self) -> None:
        super().__init__(f"nested more than {MAX_NESTING} levels deep")


def require_version(stated: object, known: int, what: str) -> None:
    """Checks the version that a line in one of compactview's own formats states."""
    if type(stated) is int and stated > known:
        raise BadRecord(f"this {what} was written by a newer compactview; upgrade to read it")
    if stated != known:
        raise BadRecord(f"this {what} is damaged: its version is not the number {known}")


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_dicts(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int | None:
    """Returns a plausible count of tokens or milliseconds, or None. The bound keeps sums inside a 64-bit column."""
    if isinstance(value, (int, float)) and not isinstance(value, bool) and 0 <= value < 10**10:
        return int(value)
    return None


_compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
canonical = json.JSONEncoder(separators=(",", ":"), check_circular=False, sort_keys=True).encode


def encode(value: object) -> bytes:
    """Returns ASCII JSON, which can hold any string. Raises `BadRecord` for a value that the archive cannot hold."""
    try:
        data = _compact(value).encode()
    except RecursionError:
        raise TooDeep from None
    except TypeError:
        raise BadRecord("holds binary data outside a body") from None
    _check_depth(value, data)
    return data


def encode_fast(parsed: object) -> bytes:
    """Encodes a value that was read from JSON. The bytes differ from `encode`'s, so never use it for a message key."""
    try:
        data = msgspec.json.encode(parsed)
    except (ValueError, RecursionError):
        return encode(parsed)
    _check_depth(parsed, data)
    # msgspec writes NaN and the infinities as null.
    return encode(parsed) if b"null" in data and decode_strict(data) != parsed else data


def decode_strict(text: str | bytes) -> Any:
    """Returns None unless the text is one strictly valid JSON value: no lone surrogates, NaN or infinities."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None


def decode(data: bytes) -> Any:
    """Like `json.loads`, but several times faster for strictly valid JSON."""
    return decode_strict(data) or json.loads(data)


def _check_depth(value: object, encoded: bytes) -> None:
    if len(encoded) <= 2 * MAX_NESTING or encoded.count(b"{") + encoded.count(b"[") <= MAX_NESTING:
        return
    level: list[Any] = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            return
    raise TooDeep


def digest(*parts: bytes | str) -> bytes:
    hashed = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode("utf-8", "surrogatepass")
        hashed.update(b"%d:" % len(data))
        hashed.update(data)
    return hashed.digest()[:KEY_BYTES]


def public_id(*parts: bytes | str) -> str:
    """Returns the short, stable name that appears in reports and URLs."""
    return base64.b32encode(digest(*parts)[:10]).decode()[:12].lower()
