"""HTTP Archives, as browsers and proxies save them."""

from compactview.history.values import Json, as_dict, as_dicts, as_text
from compactview.sources.messages_api import wrappers


def entries(value: Json) -> list[Json] | None:
    log = as_dict(value.get("log"))
    return as_dicts(log["entries"]) if isinstance(log.get("entries"), list) else None


def exchange(entry: Json) -> Json:
    request, response = as_dict(entry.get("request")), as_dict(entry.get("response"))
    content = as_dict(response.get("content"))
    text = as_text(content.get("text"))
    return {
        "started_at": entry.get("startedDateTime"),
        "duration_ms": entry.get("time"),
        "request": {name: request.get(name) for name in ("method", "url", "headers")}
        | {"body": as_dict(request.get("postData")).get("text")},
        "response": {name: response.get(name) for name in ("status", "headers")}
        | {"body": wrappers.from_base64(text) if content.get("encoding") == "base64" else text},
    }
