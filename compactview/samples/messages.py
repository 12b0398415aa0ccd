"""Builds the messages and content blocks of the samples, in the form that the Messages API uses."""

import base64
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class SampleMessage:
    """One message of a history. `notes` are what a good summary would say about it."""

    message: Json
    tokens: int
    notes: tuple[str, ...] = ()

    @property
    def is_tool_result(self) -> bool:
        return bool(self.message["content"][0]["type"] == "tool_result")

    @property
    def is_prompt(self) -> bool:
        return self.message["role"] == "user" and not self.is_tool_result


def message(role: str, *content: Json, tokens: int | None = None, notes: Iterable[str] = ()) -> SampleMessage:
    counted = estimate_tokens(content) if tokens is None else tokens
    return SampleMessage({"role": role, "content": list(content)}, counted, tuple(notes))


def estimate_tokens(value: object) -> int:
    return len(json.dumps(value)) // 3


def total_tokens(history: Iterable[SampleMessage]) -> int:
    return sum(item.tokens for item in history)


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def image(png: bytes) -> Json:
    data = base64.b64encode(png).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def document(title: str, body: str) -> Json:
    return {"type": "document", "title": title, "source": {"type": "text", "media_type": "text/plain", "data": body}}


def container_upload(file_id: str) -> Json:
    return {"type": "container_upload", "file_id": file_id}


def tool_result(tool_use_id: str, output: str) -> Json:
    return {"type": "tool_result", "tool_use_id": tool_use_id, "content": output}


def web_fetch_result(tool_use_id: str, url: str, page: Json) -> Json:
    result = {"type": "web_fetch_result", "url": url, "content": page}
    return {"type": "web_fetch_tool_result", "tool_use_id": tool_use_id, "content": result}


def compaction(summary: str | None) -> Json:
    return {"type": "compaction", "content": summary}
