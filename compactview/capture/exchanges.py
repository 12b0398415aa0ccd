"""Builds a record of the exchange log from an HTTP request and response.

Only the headers named here are copied, so API keys and cookies never reach a record.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import httpx2

Json = dict[str, Any]

_LABELS = ("conversation", "project", "user", "tags")
_REQUEST_ID_HEADERS = ("request-id", "x-amzn-requestid")


def build_record(
    *,
    request: bytes | Json,
    beta_header: str | None,
    started_at: float,
    ended_at: float,
    status: int | None = None,
    response_headers: Mapping[str, str] | None = None,
    response: bytes = b"",
    failure: str | None = None,
    labels: Mapping[str, Any] | None = None,
) -> Json:
    """Return the record of one call. Times are Unix seconds.

    `response` is still content-encoded and may be cut short. `failure` says why no response came. A request that is not
    a JSON object is left out, because credentials could not be removed from it.
    """
    headers = {name.lower(): value for name, value in (response_headers or {}).items()}
    body = _json_object(request) if isinstance(request, bytes) else request
    record = {
        "started_at": datetime.fromtimestamp(started_at, UTC).isoformat(),
        "duration_ms": max(0, round((ended_at - started_at) * 1000)),
        **{name: (labels or {}).get(name) or None for name in _LABELS},
        "request_id": next(filter(None, map(headers.get, _REQUEST_ID_HEADERS)), None),
        "betas": [flag for flag in map(str.strip, (beta_header or "").split(",")) if flag],
        "status": status,
        "request": None if body is None else _without_credentials(body),
        "response": _connection_error(failure) if failure else _response_body(response, headers, status),
    }
    return {name: value for name, value in record.items() if value is not None}


def _without_credentials(request: Json) -> Json:
    """Return the request without the tokens and URL credentials of its MCP servers."""
    servers = request.get("mcp_servers")
    if servers is None:
        return request
    return request | {"mcp_servers": _without_tokens(servers)}


def _without_tokens(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_tokens(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {name: _without_tokens(item) for name, item in value.items() if name != "authorization_token"}
    if isinstance(url := kept.get("url"), str):
        kept["url"] = public_url(url)
    return kept


def public_url(url: str) -> str:
    """Return the URL without its user, password and query, any of which may hold a credential."""
    scheme, slashes, rest = url.partition("?")[0].rpartition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}{slashes}{host.rpartition('@')[2]}{slash}{path}"


def _connection_error(reason: str) -> Json:
    return {"type": "error", "error": {"type": "connection_error", "message": reason}}


def _response_body(raw: bytes, headers: Mapping[str, str], status: int | None) -> Json | str | None:
    """Return the body as a JSON object, as the text of an event stream or an error, or None if it is unusable."""
    data = _decoded(raw, headers.get("content-encoding", ""))
    if (body := _json_object(data)) is not None:
        return body
    text = data.decode("utf-8", "replace")
    is_stream = text.lstrip("\ufeff \r\n").startswith(("event:", "data:", ":"))
    # Half a JSON body would make the reader refuse the line, and the request with it.
    return text if text and (is_stream or (status or 0) >= 400) else None


def _decoded(raw: bytes, encoding: str) -> bytes:
    """Undo the content encoding. Of a body that was cut short, return as much as can be decoded."""
    parts: list[bytes] = []
    response = httpx2.Response(200, headers={"content-encoding": encoding}, stream=httpx2.ByteStream(raw))
    with suppress(httpx2.DecodingError):
        parts.extend(response.iter_bytes())
    return b"".join(parts)


def _json_object(data: bytes) -> Json | None:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
