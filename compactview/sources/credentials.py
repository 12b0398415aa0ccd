"""Drops credentials and cookies from what surrounds a conversation. Message text is evidence and is left alone."""

import re
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

REMOVED = "[removed]"
_SECRET_NAME = re.compile(
    r"auth(?!or(?!i[sz]))|cookie|secret|credential|passw|bearer|jwt|signature|(?:api|access|subscription|private).?key"
    r"|(?:^|(?<!cache)(?<!idempotency)[-_])(?:key|sig)$|token$",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"sk-ant-[\w-]*|Bearer\s+(?=\S*\d|\S{16})[\w.~+/=-]{8,}|Basic\s+[\w+/=]{12,}\s*$")
# The user or the model chose the names in these, so only a value can be a credential.
_FREELY_NAMED = frozenset({"tags", "stop_sequences"})
_OPAQUE = frozenset({"usage", "output_config", "output_format", "context_management", "compaction"})
_NAME_IN_TEXT = re.compile(r"""(?<![\w-])([\w-]+)["']?\s*:""")


def scrub(value: Any, *, by_name: bool = True) -> Any:
    if isinstance(value, str):
        return _SECRET_VALUE.sub(REMOVED, _scrub_url(value) if value.startswith(("http", "/")) else value)
    if isinstance(value, list):
        return [scrub(item, by_name=by_name) for item in value if not (by_name and _is_secret_pair(item))]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        if name in _OPAQUE or not isinstance(item, (str, list, dict)):
            kept[name] = item
        elif not (by_name and _is_secret(name)):
            item = _without_secret_lines(item) if name.lower().endswith("headers") else item
            kept[name] = scrub(item, by_name=by_name and name not in _FREELY_NAMED)
    return kept


def _is_secret(name: object) -> bool:
    return isinstance(name, str) and _names_a_secret(name[-100:].strip())


@lru_cache(maxsize=1024)
def _names_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _is_secret_pair(item: object) -> bool:
    """Headers and query parameters also come as `{"name", "value"}` objects and as pairs."""
    if isinstance(item, dict) and ("value" in item or "values" in item):
        return _is_secret(item.get("name", item.get("key")))
    return isinstance(item, list) and len(item) == 2 and _is_secret(item[0])


def _without_secret_lines(headers: Any) -> Any:
    """Removes secret headers from one text, from a list of lines, or from a list of names and values in turn."""
    if isinstance(headers, str):
        lines = headers.splitlines(keepends=True)
        return "".join(line for line in lines if not any(map(_is_secret, _NAME_IN_TEXT.findall(line))))
    if not isinstance(headers, list) or not all(isinstance(item, str) for item in headers):
        return headers
    if any(":" in name[1:] or " " in name for name in headers[::2]):
        return [line for line in headers if _without_secret_lines(line)]
    return [item for index, item in enumerate(headers) if not _is_secret(headers[index - index % 2])]


def _scrub_url(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return REMOVED
    query = parse_qsl(parts.query, keep_blank_values=True)
    kept = [(name, value) for name, value in query if not _is_secret(name) and "sk-ant-" not in value]
    if len(kept) == len(query) and "@" not in parts.netloc:
        return url
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=urlencode(kept, errors="replace")).geturl()
