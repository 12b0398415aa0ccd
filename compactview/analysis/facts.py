"""The container that lets an analysis go back to an earlier step and continue from there."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import takewhile
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Facts(Generic[K, V]):
    """Values by key, each with the number of the step that revealed it. They must be added in the order of the steps.

    Nothing is ever overwritten. So cutting back to a step restores exactly what was known before that step, and takes
    time only for what is removed.
    """

    def __init__(self) -> None:
        self._values: dict[K, list[V]] = {}
        self._added: list[tuple[int, K]] = []

    def add(self, step: int, key: K, value: V) -> None:
        self._values.setdefault(key, []).append(value)
        self._added.append((step, key))

    def all(self, key: K) -> Sequence[V]:
        """Returns the key's values, oldest first."""
        return self._values.get(key, ())

    def latest(self, key: K) -> V | None:
        values = self._values.get(key)
        return values[-1] if values else None

    def __contains__(self, key: K) -> bool:
        return key in self._values

    def keys_from(self, step: int) -> Iterator[K]:
        """Yields the keys to which this step or a later one added a value."""
        return (key for _, key in takewhile(lambda added: added[0] >= step, reversed(self._added)))

    def cut_back(self, step: int) -> None:
        """Forgets what this step and the later ones added."""
        while self._added and self._added[-1][0] >= step:
            _, key = self._added.pop()
            self._values[key].pop()
            if not self._values[key]:
                del self._values[key]
