"""A builder that replays all lines of its sessions whenever some arrive, and returns the calls that differ."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from typing import NamedTuple

from compactview.history.calls import Call
from compactview.history.contexts import Context
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.history.values import Json
from compactview.sources.interface import CallChanges
from compactview.sources.sessions.chunks import lines_of, session_of
from compactview.sources.sessions.grouping import SessionBuilder

_all_fields = attrgetter(*(each.name for each in fields(Call)))


class Line(NamedTuple):
    record: Record
    number: int | None
    fields: Json
    message: Message | None


@dataclass(kw_only=True)
class Run:
    """What the sessions of a group share during one replay."""

    client: str
    first_record: int
    # These three outlast the replay, so that the next one gives the very same objects where nothing has changed.
    contexts: dict[tuple[Context, Message], Context]
    preambles: dict[bytes, Message | None]
    kept_summaries: dict[bytes, Message]
    # The builder sets these before the first call is made. The first session gives the conversation its label.
    sessions: tuple[str, ...] = ()
    title: str = ""
    folder: str = ""
    # The calls by name, and their names by what a fork's copy of a call has in common with the original.
    calls: dict[str, Call] = field(default_factory=dict)
    names: dict[Hashable, str] = field(default_factory=dict)


class ReplayingBuilder(SessionBuilder):
    # See `Call.client`.
    client: str

    def __init__(self, first_chunks: Sequence[Record]) -> None:
        self._run = Run(
            client=self.client, first_record=first_chunks[0].sequence, contexts={}, preambles={}, kept_summaries={}
        )
        self._lines: dict[str, list[Line]] = {}

    @abstractmethod
    def replay(self, sessions: dict[str, list[Line]], run: Run) -> None:
        """Makes the calls, through one `trees.Tree` for each session. The lines are in the order of their import."""

    def add(self, chunks: Sequence[Record]) -> CallChanges | None:
        for chunk in chunks:
            self._lines.setdefault(session_of(chunk), []).extend(Line(chunk, *line) for line in lines_of(chunk))
        before = self._run
        run = replace(before, calls={}, names={})
        self.replay(self._lines, run)
        if before.calls.keys() - run.calls.keys():
            return None
        changes = CallChanges([], [], starts_over=False)
        for name, call in run.calls.items():
            if (old := before.calls.get(name)) and _all_fields(old) == _all_fields(call):
                run.calls[name] = old
            else:
                changes.calls.append(call)
                changes.replaced.extend([old] if old else [])
        self._run = run
        return changes

    def calls(self) -> Iterable[Call]:
        return self._run.calls.values()
