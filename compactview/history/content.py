"""Reads a message's full text, and the items in it that no summary can carry over, such as images."""

import json
from collections.abc import Iterator
from typing import Literal, NamedTuple

from compactview.history.messages import TOOL_CALLS, Message, block_type, blocks_of
from compactview.history.values import Json, as_dict, as_text, canonical, digest

ItemKind = Literal["image", "document", "upload", "url", "system-message"]

_SUBJECT_KEYS = ("command", "file_path", "filePath", "path", "url", "query", "pattern", "description")
_OPAQUE = frozenset({"type", "signature", "cache_control", "tool_use_id", "id", "media_type", "caller", "base64"})


class Item(NamedTuple):
    kind: ItemKind
    # Equal for the same item in another message.
    identity: bytes
    label: str
    block: Json


def items(message: Message) -> list[Item]:
    if message.role == "system":
        text = message.text or _describe_directive(message)
        return [Item("system-message", digest(" ".join(text.split())), text, message.body)] if text else []
    return list(_items(message.blocks))


def _describe_directive(message: Message) -> str:
    effort = as_text(as_dict(message.body.get("output_config")).get("effort"))
    return f"Effort: {effort}" if effort else ""


def _items(blocks: list[Json]) -> Iterator[Item]:
    for block in blocks:
        kind = block_type(block)
        if kind in ("image", "document"):
            source = as_dict(block.get("source"))
            named = as_text(source.get("url")) or as_text(source.get("file_id"))
            identity = digest(named or as_text(source.get("data")) or canonical(source.get("content")))
            label = as_text(block.get("title")) or named or as_text(source.get("media_type")) or kind
            yield Item("image" if kind == "image" else "document", identity, label, block)
        elif kind == "container_upload":
            yield Item("upload", digest(as_text(block.get("file_id"))), as_text(block.get("file_id")), block)
        elif kind == "web_fetch_tool_result":
            if url := as_text(as_dict(block.get("content")).get("url")):
                yield Item("url", digest(url), url, block)
        elif kind == "tool_use" and block.get("name") == "WebFetch":
            if url := as_text(as_dict(block.get("input")).get("url")):
                yield Item("url", digest(url), url, block)
        elif kind in ("tool_result", "mcp_tool_result"):
            yield from _items(blocks_of(block.get("content")))


class AttachedFile(NamedTuple):
    path: str
    with_content: bool


def attached_file(message: Message) -> AttachedFile | None:
    """Returns the file, if the message is one that the client attached by itself, as it does after a compaction."""
    attachment = as_dict(message.blocks[0].get("attachment")) if message.blocks else {}
    if attachment.get("type") not in ("file", "compact_file_reference"):
        return None
    return AttachedFile(as_text(attachment.get("filename")), attachment["type"] == "file")


def file_path(given: Json) -> str:
    """Returns the file that a tool's input names. A mere `path` is not taken, since it may be a folder to search."""
    return as_text(given.get("file_path") or given.get("notebook_path") or given.get("filePath"))


def full_text(message: Message) -> str:
    """Returns every word that a reader could look for: prose, thinking, tool input and tool output."""
    return "\n".join(filter(None, map(block_text, message.blocks)))


def block_text(block: Json) -> str:
    kind = block_type(block)
    if kind in ("text", "thinking"):
        return as_text(block.get(kind))
    if kind == "compaction":
        return as_text(block.get("content"))
    if kind in TOOL_CALLS:
        return "\n".join([as_text(block.get("name")), *_leaves(block.get("input"), frozenset())])
    if kind == "tool_result":
        return "\n".join(map(block_text, blocks_of(block.get("content"))))
    return "" if kind == "redacted_thinking" else "\n".join(_leaves(block, _OPAQUE))


def call_text(call: Json) -> str:
    """Returns a tool call's name and what it was given, but not the model's description of it."""
    given = {name: value for name, value in as_dict(call.get("input")).items() if name != "description"}
    return block_text(call | {"input": given})


def subject_key(arguments: Json) -> str:
    """Returns the name of the argument that best describes a tool call, such as its command, or "" if none is text."""
    texts = [key for key, value in arguments.items() if isinstance(value, str)]
    # A text editor's `command` is only a verb, such as "view".
    preferred = ("path", *_SUBJECT_KEYS) if as_text(arguments.get("command")).isidentifier() else _SUBJECT_KEYS
    return next((key for key in (*preferred, *texts) if key in texts), "")


def _leaves(value: object, skipped: frozenset[str]) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, skipped)
    elif isinstance(value, dict):
        if value.get("type") != "base64":
            for name, item in value.items():
                if name not in skipped and not name.startswith("encrypted_"):
                    yield from _leaves(item, skipped)
    elif value is not None:
        yield json.dumps(value)


def base64_sources(value: object) -> Iterator[Json]:
    """Yields the `source` objects that hold a file's bytes, at any depth."""
    if isinstance(value, list):
        for item in value:
            yield from base64_sources(item)
    elif isinstance(value, dict):
        if value.get("type") == "base64" and isinstance(value.get("data"), str):
            yield value
        else:
            for name in ("content", "source"):
                yield from base64_sources(value.get(name))
