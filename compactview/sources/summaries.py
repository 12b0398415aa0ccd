"""What an import says when it is done."""

from collections.abc import Sequence
from typing import Protocol

from compactview.history.text import counted


class Counts(Protocol):
    @property
    def unit(self) -> str: ...
    @property
    def added(self) -> int: ...
    @property
    def duplicates(self) -> int: ...


def summary(files: Sequence[Counts]) -> str:
    counts = []
    for unit in ("call", "line"):
        added = sum(file.added for file in files if file.unit == unit)
        known = sum(file.duplicates for file in files if file.unit == unit)
        if added or known:
            counts.append(f"{counted(added, f'new {unit}')}, {known:,} already known")
    return f"Read {counted(len(files), 'file')}: {'; '.join(counts) or 'no calls'}"
