"""Dictionaries whose changes can be undone, so that a replay can go back a few lines instead of starting over."""

from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")
_ABSENT = object()


class UndoLog:
    def __init__(self) -> None:
        # Each dictionary that was assigned to, with the key and the value that it had before.
        self.entries: list[tuple[dict[Any, Any], Any, Any]] = []

    def savepoint(self) -> int:
        return len(self.entries)

    def roll_back(self, savepoint: int) -> None:
        while len(self.entries) > savepoint:
            table, key, before = self.entries.pop()
            if before is _ABSENT:
                del table[key]
            else:
                dict.__setitem__(table, key, before)

    def keys_assigned(self, table: dict[K, Any], savepoint: int) -> list[K]:
        """Returns the keys of the table that were assigned to since the savepoint."""
        return [key for assigned, key, _ in self.entries[savepoint:] if assigned is table]


class UndoableDict(dict[K, V]):
    """Only `table[key] = value` is logged. Change it in no other way, and do not mutate its values."""

    def __init__(self, log: UndoLog) -> None:
        self._entries = log.entries

    def __setitem__(self, key: K, value: V) -> None:
        self._entries.append((self, key, self.get(key, _ABSENT)))
        dict.__setitem__(self, key, value)
