"""JSON as the typed values that it was written from."""

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import TypeAdapter


def conforming(value: object, kind: Any) -> Any:
    """Raises ValueError if the value does not fit."""
    return _adapter(kind).validate_python(value)


@cache
def _adapter(kind: Any) -> "TypeAdapter[Any]":
    # Slow to import, and needed only where something was purged.
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
