"""Sorts things into groups, given pairs that belong together (union-find)."""

from typing import Generic, TypeVar

T = TypeVar("T", int, str)


class Unions(Generic[T]):
    """Each set is named by its smallest member."""

    def __init__(self) -> None:
        self._parents: dict[T, T] = {}

    def find(self, member: T) -> T:
        root = member
        while root in self._parents:
            root = self._parents[root]
        while member != root:
            self._parents[member], member = root, self._parents[member]
        return root

    def join(self, one: T, other: T) -> T:
        root, joined = sorted((self.find(one), self.find(other)))
        if root != joined:
            self._parents[joined] = root
        return root
