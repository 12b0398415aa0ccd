"""Tracks the conversation, project, user and tags with which calls are labelled as they are recorded."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# The labels of each `labels` block that is open, outermost first.
_blocks: ContextVar[tuple[dict[str, Any], ...]] = ContextVar("compactview_labels", default=())


@contextmanager
def labels(
    *,
    conversation: object = None,
    project: object = None,
    user: object = None,
    tags: Mapping[str, object] | None = None,
) -> Iterator[None]:
    """Labels the calls that this thread or task starts within the block. Inner labels win, and tags add up."""
    block = label_set(conversation, project, user, tags)
    _blocks.set((*_blocks.get(), block))
    try:
        yield
    finally:
        # `ContextVar.reset` would fail here, because a block inside a generator may end out of order or in another
        # context.
        _blocks.set(tuple(other for other in _blocks.get() if other is not block))


def label_set(conversation: object, project: object, user: object, tags: Mapping[str, object] | None) -> dict[str, Any]:
    """Return the given labels as strings, leaving out those that are None."""
    named = {"conversation": conversation, "project": project, "user": user}
    return _as_text(named) | {"tags": _as_text(tags or {})}


def current_labels(defaults: dict[str, Any]) -> dict[str, Any]:
    """Return `defaults` overridden by the labels of every open `labels` block."""
    merged: dict[str, Any] = {"tags": {}}
    for block in (defaults, *_blocks.get()):
        merged |= block | {"tags": merged["tags"] | block["tags"]}
    return merged


def _as_text(values: Mapping[str, object]) -> dict[str, str]:
    return {str(name): str(value) for name, value in values.items() if value is not None}
