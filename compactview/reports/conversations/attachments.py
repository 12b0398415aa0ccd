"""Turns a recorded image, document, fetched page or system message into a file to show or download."""

import base64
import json
import mimetypes
from typing import NamedTuple

from compactview.history.content import Item, block_text
from compactview.history.messages import NOT_LOGGED
from compactview.history.values import as_dict, as_text

# Browsers run no script in these. Anything else, SVG included, is only ever downloaded.
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class File(NamedTuple):
    data: bytes
    media_type: str
    extension: str


def is_picture(item: Item) -> bool:
    """Return whether the item holds image data that is safe to show in a page."""
    source = as_dict(item.block.get("source"))
    has_data = bool(source.get("data")) and NOT_LOGGED not in as_text(source.get("data"))
    return source.get("type") == "base64" and source.get("media_type") in IMAGE_TYPES and has_data


def as_file(item: Item) -> File:
    """Return the item's content. If the recording has only a URL or a file id, the file is the block as JSON."""
    block = item.block
    if block.get("type") == "web_fetch_tool_result":
        block = as_dict(as_dict(block.get("content")).get("content"))
    source = as_dict(block.get("source"))
    if source.get("type") == "base64":
        known = source.get("media_type") in (*IMAGE_TYPES, "application/pdf")
        media_type = source["media_type"] if known else "application/octet-stream"
        try:
            data = base64.b64decode(as_text(source.get("data")))
            return File(data, media_type, mimetypes.guess_extension(media_type) or ".bin")
        except ValueError:
            pass  # Recorders shorten long data. The JSON below shows what is left.
    elif item.kind == "system-message":
        return _text(item.label)
    elif source.get("type") == "text":
        return _text(as_text(source.get("data")))
    elif block.get("type") == "tool_result":
        return _text(block_text(block))
    return File(json.dumps(item.block, indent=2).encode(), "application/json", ".json")


def _text(text: str) -> File:
    return File(text.encode("utf-8", "backslashreplace"), "text/plain; charset=utf-8", ".txt")
