"""How a compaction block that was sent differs from the one that the API gave."""

from typing import NamedTuple

from compactview.analysis.secrets import MASK, mask, shorten
from compactview.history.messages import BLOCK_FIELDS, block_fields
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
    # What was removed and added, for a finding to quote. Both are empty if the change touches a secret.
    quotable_removed: str = ""
    quotable_added: str = ""

    def __str__(self) -> str:
        if self.how != "changed":
            return f"{shorten(self.field, 40)} {self.how}"
        quotable = (self.quotable_removed, self.quotable_added)
        if not any(quotable):
            return f"{self.field} changed where it holds what looks like a credential"
        removed, added = (repr(text if len(text) <= 40 else f"{text[:40]}…") for text in quotable)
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
    lead, removed, added, trail = _split(old, new)
    quotable = _split(mask(old), mask(new))[1:3]
    if MASK in "".join(quotable):
        # One side may hold a piece of the secret that was cut or edited, which `mask` does not recognise.
        quotable = ("", "")
    return Difference(name, "changed", lead[-_CONTEXT:], removed[:_SHOWN], added[:_SHOWN], trail[:_CONTEXT], *quotable)


def _split(old: str, new: str) -> tuple[str, str, str, str]:
    """Returns the start that both texts share, what only each of them has, and the end that they share."""
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    return old[:start], old[start : len(old) - end], new[start : len(new) - end], old[len(old) - end :]


def _shared_start(one: str, other: str) -> int:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
