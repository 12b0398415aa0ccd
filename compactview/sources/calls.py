"""Turns archived records into calls: all at once, or a few records at a time as they arrive."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from compactview.history.calls import Call
from compactview.history.records import Record
from compactview.sources import formats
from compactview.sources.interface import CallChanges, RecordFormat

__all__ = ["CallChanges", "CallReader", "read_calls", "source_records"]


class CallReader:
    """Reads the records of one project, in the order in which they were archived.

    A call is never changed once it has been returned. A call that was recorded twice is returned twice.
    """

    def __init__(self) -> None:
        self._builders = {format: format.call_builder() for format in formats.record_formats()}
        self._has_begun = False
        # What was returned for each of the builders' calls, where that is an amended copy.
        self._amended: dict[Call, Call] = {}

    def add(self, records: Iterable[Record]) -> CallChanges:
        """Returns what these further records change. The first answer always starts over."""
        by_format: dict[RecordFormat, list[Record]] = defaultdict(list)
        for record in records:
            by_format[formats.of(record)].append(record)
        changes = [builder.add(by_format[format]) for format, builder in self._builders.items() if format in by_format]
        if self._has_begun and not any(change.starts_over for change in changes):
            replaced = [self._amended.pop(call, call) for change in changes for call in change.replaced]
            return CallChanges([self._amend(call) for change in changes for call in change.calls], replaced, False)
        self._has_begun, self._amended = True, {}
        calls = [self._amend(call) for builder in self._builders.values() for call in builder.calls()]
        return CallChanges(calls, [], starts_over=True)

    def _amend(self, call: Call) -> Call:
        amended = call
        for builder in self._builders.values():
            amended = builder.amend(amended)
        if amended is not call:
            self._amended[call] = amended
        return amended


def read_calls(records: Iterable[Record]) -> list[Call]:
    return CallReader().add(records).calls


def source_records(calls: Sequence[Call], records: Iterable[Record]) -> set[int]:
    """Returns the sequence numbers of all records that the calls were read from.

    A call that was rebuilt from a session depends on all of that session's lines, which are found among `records`.
    """
    sessions = {session for call in calls if not call.text_is_unavailable for session in call.sessions}
    of_sessions = {record.sequence for record in records if formats.of(record).session(record) in sessions}
    return of_sessions.union(*(call.records for call in calls))
