"""Turns archived records into calls: all at once, or a few records at a time as they arrive."""

from collections.abc import Iterable
from typing import NamedTuple

from compactview.history.calls import Call
from compactview.history.records import Record
from compactview.sources import formats


class CallChanges(NamedTuple):
    # The new calls, and fresh objects for earlier calls that the new records changed.
    calls: list[Call]
    # The earlier objects that `calls` supersedes. Each has a call of the same name in `calls`.
    replaced: list[Call]
    # If true, every call that was returned before is void, and `calls` holds all that there are now.
    starts_over: bool


class CallReader:
    """Reads the records of one project, in the order in which they were archived.

    A call is never changed once it has been returned. A call that was recorded twice is returned twice.
    """

    def __init__(self) -> None:
        self._records: list[Record] = []

    def add(self, records: Iterable[Record]) -> CallChanges:
        """Returns what these further records change. The first answer always starts over."""
        new, begun = list(records), bool(self._records)
        self._records += new
        if begun and all(map(formats.stands_alone, self._records)):
            return CallChanges(formats.calls(new), [], starts_over=False)
        return CallChanges(formats.calls(self._records), [], starts_over=True)


def read_calls(records: Iterable[Record]) -> list[Call]:
    return CallReader().add(records).calls
