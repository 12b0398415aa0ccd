"""Groups the sessions that share link keys, such as a session and its forks, and has each group's calls built."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from compactview.history.calls import Call
from compactview.history.records import Record
from compactview.history.unions import Unions
from compactview.sources.interface import CallBuilder, CallChanges
from compactview.sources.sessions.chunks import session_of


class SessionBuilder(ABC):
    """Works out the calls of one group of sessions. It never changes a call that it has returned.

    Read a chunk with `chunks.lines_of`. Make a `Call` for each reply, with `reconstructed=True` and the messages before
    it as its `context`. A compaction is a `Call` too: its `reply` is the summary, and it has a `boundary`.
    """

    @abstractmethod
    def add(self, chunks: Sequence[Record]) -> CallChanges | None:
        """Returns what the chunks change. After the first time it may return None, to have a new builder read all."""

    @abstractmethod
    def calls(self) -> Iterable[Call]: ...


class SessionGroups(CallBuilder):
    def __init__(
        self,
        link_keys: Callable[[Record], set[tuple[str, str]]],
        new_builder: Callable[[Sequence[Record]], SessionBuilder],
    ) -> None:
        self._link_keys = link_keys
        self._new_builder = new_builder
        self._chunks: list[Record] = []
        self._unions = Unions[str]()
        # By session. The sessions of a group share one builder.
        self._builders: dict[str, SessionBuilder] = {}

    def add(self, records: Sequence[Record]) -> CallChanges:
        chunks = sorted(records, key=lambda record: record.sequence)
        self._chunks += chunks
        for chunk in chunks:
            for key in self._link_keys(chunk):
                self._unions.join(f"session {session_of(chunk)}", " ".join(key))
        if (changes := self._extend(chunks)) is not None:
            return changes
        self._builders = {}
        self._extend(self._chunks)
        return CallChanges(self.calls(), [], starts_over=True)

    def calls(self) -> list[Call]:
        return [call for builder in dict.fromkeys(self._builders.values()) for call in builder.calls()]

    def _extend(self, chunks: Sequence[Record]) -> CallChanges | None:
        """Returns None if a session has joined an existing group, or a group's builder cannot go on."""
        by_group: dict[str, list[Record]] = defaultdict(list)
        for chunk in chunks:
            by_group[self._group(session_of(chunk))].append(chunk)
        existing: dict[str, SessionBuilder] = {}
        for session, builder in self._builders.items():
            if existing.setdefault(self._group(session), builder) is not builder:
                return None
        total = CallChanges([], [], starts_over=False)
        for group, own in by_group.items():
            sessions = set(map(session_of, own))
            if group in existing and not sessions <= self._builders.keys():
                return None
            builder = existing.get(group) or self._new_builder(own)
            self._builders.update(dict.fromkeys(sessions, builder))
            if (changes := builder.add(own)) is None:
                return None
            total.calls.extend(changes.calls)
            total.replaced.extend(changes.replaced)
        return total

    def _group(self, session: str) -> str:
        return self._unions.find(f"session {session}")
