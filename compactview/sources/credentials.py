"""Drops credentials and cookies from what surrounds a conversation. Message text is evidence and is left alone."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

_SECRET_NAME = re.compile(
    r"auth(?!or$)|cookie|secret|credential|passw|bearer|jwt|signature|(?:api|access|subscription|private).?key"
    r"|(?:^|[-_])(?:key|sig)$|token$",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"\s*(?:Bearer\s+\S{8,}|Basic\s+[\w+/=]{12,})\s*$|.*?\bsk-ant-", re.DOTALL)
# Names and values that the user or the model chose, and that say nothing about access.
_OPAQUE = frozenset({"usage", "output_config", "output_format", "context_management", "compaction", "tags"})


def scrub(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            name: item if name in _OPAQUE else scrub(item)
            for name, item in value.items()
            if not (_SECRET_NAME.search(name) and isinstance(item, str | list | dict))
        }
    if isinstance(value, list):
        return [scrub(item) for item in value if not _is_secret_header(item)]
    if isinstance(value, str):
        if value.startswith(("http://", "https://", "/")):
            return _scrub_url(value)
        if _SECRET_VALUE.match(value):
            return "[removed]"
    return value


def _is_secret_header(item: object) -> bool:
    """Headers also come as `{"name", "value"}` objects, as pairs and as lines."""
    if isinstance(item, dict) and "value" in item:
        name = item.get("name", item.get("key"))
    elif isinstance(item, list) and len(item) == 2:
        name = item[0]
    else:
        name = item.partition(":")[0] if isinstance(item, str) and ": " in item else None
    return isinstance(name, str) and bool(_SECRET_NAME.search(name))


def _scrub_url(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return "[removed]"
    query = parse_qsl(parts.query, keep_blank_values=True)
    kept = [(name, value) for name, value in query if not _SECRET_NAME.search(name) and "sk-ant-" not in value]
    if len(kept) == len(query) and "@" not in parts.netloc:
        return url
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=urlencode(kept, errors="replace")).geturl()
