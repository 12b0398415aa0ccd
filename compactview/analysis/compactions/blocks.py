"""How a compaction block that was sent differs from the one that the API gave."""

from typing import NamedTuple

from compactview.history.messages import BLOCK_FIELDS, block_fields
from compactview.history.text import one_line
from compactview.history.values import Json, canonical

_CONTEXT = 30
_SHOWN = 200


class Difference(NamedTuple):
    field: str
    # One of "changed", "is missing", "is empty" and "is not a field of the block".
    how: str
    # The stretch that differs, and what stands on either side of it.
    lead: str = ""
    removed: str = ""
    added: str = ""
    trail: str = ""

    def __str__(self) -> str:
        if self.how != "changed":
            return f"{one_line(self.field, 40)} {self.how}"
        removed, added = (repr(text if len(text) <= 40 else f"{text[:40]}…") for text in (self.removed, self.added))
        change = (
            f"{removed} became {added}"
            if self.removed and self.added
            else f"lost {removed}"
            if self.removed
            else f"gained {added}"
        )
        return f"{'in ' if self.removed and self.added else ''}{self.field} {change}"


def differences(given: Json | None, sent: Json) -> list[Difference]:
    """Returns how the sent block differs from the given one, which is None if the response was not recorded."""
    original, fields = block_fields(given or {}), block_fields(sent)
    found = [
        Difference(name, "is not a field of the block", added=canonical(value)[:_SHOWN])
        for name, value in fields.items()
        if name not in (*BLOCK_FIELDS, "type", *(given or ()))
    ]
    for name in BLOCK_FIELDS:
        if name == "content" and fields.get(name) == "":
            found.append(Difference(name, "is empty"))
        elif name not in fields and (name in original or (name == "content" and "signature" in fields)):
            found.append(Difference(name, "is missing"))
        elif given is not None and original.get(name) != fields.get(name):
            found.append(_change(name, original.get(name, ""), fields[name]))
    return found


def _change(name: str, before: object, after: object) -> Difference:
    old, new = (value if isinstance(value, str) else canonical(value) for value in (before, after))
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    removed, added = old[start : len(old) - end], new[start : len(new) - end]
    lead, trail = old[max(0, start - _CONTEXT) : start], old[len(old) - end :][:_CONTEXT]
    return Difference(name, "changed", lead, removed[:_SHOWN], added[:_SHOWN], trail)


def _shared_start(one: str, other: str) -> int:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
