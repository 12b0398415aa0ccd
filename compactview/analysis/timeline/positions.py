"""A list of messages, given by their positions in the conversation's timeline. Positions count from 1."""

from collections.abc import Iterable, Iterator
from itertools import chain


class Positions:
    """An ordered list of positions, held as runs: most contexts are one run, or a few after a compaction.

    A run excludes its end, as a `range` does: "1:3 14:16" is 1, 2, 14 and 15.
    """

    __slots__ = ("runs",)

    def __init__(self, runs: Iterable[tuple[int, int]] = ()) -> None:
        self.runs = tuple(runs)

    @classmethod
    def of(cls, positions: Iterable[int]) -> "Positions":
        return cls().plus(positions)

    @classmethod
    def parse(cls, text: str) -> "Positions":
        return cls((int(start), int(stop)) for start, stop in (run.split(":") for run in text.split()))

    def __str__(self) -> str:
        return " ".join(f"{start}:{stop}" for start, stop in self.runs)

    def __repr__(self) -> str:
        return f"Positions({self.runs})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Positions) and self.runs == other.runs

    def __hash__(self) -> int:
        return hash(self.runs)

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(range(start, stop) for start, stop in self.runs)

    def __reversed__(self) -> Iterator[int]:
        return chain.from_iterable(range(stop - 1, start - 1, -1) for start, stop in reversed(self.runs))

    def __len__(self) -> int:
        return sum(stop - start for start, stop in self.runs)

    def __bool__(self) -> bool:
        return bool(self.runs)

    def __contains__(self, position: int) -> bool:
        return any(start <= position < stop for start, stop in self.runs)

    @property
    def last(self) -> int | None:
        return self.runs[-1][1] - 1 if self.runs else None

    def plus(self, positions: Iterable[int]) -> "Positions":
        runs = list(self.runs)
        for position in positions:
            if runs and runs[-1][1] == position:
                runs[-1] = (runs[-1][0], position + 1)
            else:
                runs.append((position, position + 1))
        return Positions(runs)

    def within(self, other: "Positions") -> "Positions":
        shared = ((max(a, c), min(b, d)) for a, b in self.runs for c, d in other.runs)
        return Positions((start, stop) for start, stop in shared if start < stop)

    def without(self, other: "Positions") -> "Positions":
        """Works on whole runs, since every call asks this of its whole context."""
        holes = sorted(other.runs)
        runs: list[tuple[int, int]] = []
        for start, stop in self.runs:
            for hole_start, hole_stop in [*holes, (stop, stop)]:
                if start < (end := min(hole_start, stop)):
                    runs.append((runs.pop()[0] if runs and runs[-1][1] == start else start, end))
                start = max(start, hole_stop)
        return Positions(runs)

    def starting_at(self, position: int) -> "Positions":
        index = max(n for n, (start, stop) in enumerate(self.runs) if start <= position < stop)
        return Positions([(position, self.runs[index][1]), *self.runs[index + 1 :]])


NOWHERE = Positions()
