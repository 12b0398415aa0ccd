"""Marks, mutes, pins and trials as lines of an export."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from compactview.history.annotations import MAX_NOTE_LENGTH, STATUSES, Annotation, Mark, Mute, Pin, Trial
from compactview.history.records import MAX_PROJECT_NAME
from compactview.history.text import clean, one_line
from compactview.history.values import BadRecord, Json, as_text, encode, require_version
from compactview.sources.times import parse_time

VERSION = 1
# The key that marks a line of annotations. Exports hold it, so its spelling is fixed.
MARKER = "compactview_casework"

_KINDS: dict[str, type[Annotation]] = {"mark": Mark, "mute": Mute, "pin": Pin, "trial": Trial}
_LIMITS = {"project": MAX_PROJECT_NAME, "finding": 12, "call": 12, "code": 40, "by": 200}
_OPTIONAL = ("note", "by")


def lines(annotations: Iterable[Annotation]) -> Iterator[bytes]:
    for item in annotations:
        fields = {name: v.isoformat() if isinstance(v, datetime) else v for name, v in item._asdict().items()}
        yield encode({MARKER: VERSION, "kind": type(item).__name__.lower()} | fields) + b"\n"


def parse(value: Json, project: str = "") -> Annotation:
    """`project` overrides the line's own."""
    kind = _KINDS.get(as_text(value.get("kind")))
    require_version(value[MARKER], VERSION, "mark, mute, pin or trial")
    if kind is None:
        raise BadRecord("this line is no mark, mute, pin or trial; it is damaged, or written by a newer compactview")
    field = _trial_field if kind is Trial else _field
    item = kind(*(field(name, value.get(name)) for name in kind._fields))
    project = one_line(project, MAX_PROJECT_NAME) or item.project
    if isinstance(item, Mark) and project != item.project:
        raise BadRecord(
            f"this mark fits only the project {item.project!r}, since a finding's id depends on its project"
        )
    if isinstance(item, Trial) and project != item.project:
        raise BadRecord(f"this trial fits only the project {item.project!r}, since a compaction's id depends on it")
    return item._replace(project=project)


def _trial_field(name: str, given: object) -> Any:
    kind = Trial.__annotations__[name]
    if name == "project" or kind is datetime:
        return _field(name if kind is str else "at", given)
    if name in ("id", "compaction", "call"):
        fits = re.fullmatch("[a-z2-7]{12}", as_text(given)) is not None
    elif name == "outcome":
        fits = given in ("", "ok", "no-summary", "rejected", "unknown")
    elif kind in (str, bool) or given is None:
        fits = isinstance(given, kind)
    else:
        fits = type(given) is int and (name == "cut") <= given < (10**15 if name == "cost" else 2**31)
    if not fits:
        raise BadRecord(f"the trial's {name} is missing or not valid")
    return clean(given) if isinstance(given, str) else given


def _field(name: str, given: object) -> Any:
    value = parse_time(given) if name == "at" else clean(as_text(given))
    if not value and name not in _OPTIONAL:
        raise BadRecord(f"{name} is missing")
    if isinstance(value, str) and len(value) > (limit := _LIMITS.get(name, MAX_NOTE_LENGTH)):
        raise BadRecord(f"{name} may have at most {limit:,} characters")
    if name == "status" and value not in STATUSES:
        raise BadRecord(f"status must be one of {', '.join(STATUSES)}")
    return value
