"""A call's tags as one column: a `name=value` a line, with a break at either end so that each is matched whole."""

from collections.abc import Iterable, Mapping

from django.db.models import Q, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from compactview.history.text import one_line


def pack(tags: Mapping[str, str]) -> str:
    return pack_lines(f"{one_line(name).replace('=', '%3D')}={one_line(value)}" for name, value in tags.items())


def pack_lines(values: Iterable[str]) -> str:
    lines = sorted(values)
    return "\n".join(["", *lines, ""]) if lines else ""


def unpack(packed: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in packed.split("\n") if line)


def has_tag(column: str, tag: str) -> Q:
    # `contains` would ignore letter case on SQLite.
    return Q(GreaterThan(StrIndex(column, Value(f"\n{tag}\n")), 0))
