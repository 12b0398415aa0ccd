"""Keeps a session's calls up to date as its files grow, without replaying them from their start.

A new line can change what an earlier one meant: it may be a further block of a reply, a tool result, or the summary
for a boundary. The replay is then rolled back to that earlier line, which is nearly always close to the end.

The result is always that of replaying whole files in the order of `File.rank`. Lines of different files may be replayed
in another order only if they have nothing to do with each other. Otherwise the builder gives up, and a new one starts.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from operator import attrgetter

from compactview.history.calls import Call
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.sources.claude_code import boundaries, progress
from compactview.sources.claude_code.boundaries import Summaries
from compactview.sources.claude_code.cost_states import CostStates
from compactview.sources.claude_code.endings import trailing_messages
from compactview.sources.claude_code.lines import File, Line
from compactview.sources.claude_code.ordering import ReplayOrder
from compactview.sources.claude_code.replay import Replay
from compactview.sources.claude_code.replies import Replies
from compactview.sources.claude_code.subagents import Subagents
from compactview.sources.claude_code.summary_costs import match_writers
from compactview.sources.interface import CallChanges
from compactview.sources.sessions.chunks import session_of
from compactview.sources.sessions.grouping import SessionBuilder
from compactview.sources.sessions.undo import UndoLog

_all_fields = attrgetter(*(field.name for field in fields(Call)))


class TranscriptBuilder(SessionBuilder):
    def __init__(self, first_chunks: Sequence[Record]) -> None:
        self._log = UndoLog()
        self._replies = Replies()
        self._summaries = Summaries()
        self._subagents = Subagents(self._replies)
        self._cost_states = CostStates(self._replies)
        sessions = tuple(sorted(set(map(session_of, first_chunks))))
        self._replay = Replay(self._log, self._replies, self._summaries, sessions, first_chunks[0].sequence)
        # By session, file name and `File.is_nested`.
        self._files: dict[tuple[str, str, bool], File] = {}
        # The lines in the order of their replay, and the savepoint before each.
        self._order = ReplayOrder()
        self._lines = self._order.lines
        self._savepoints: list[int] = []
        # The ids that each file's lines mention, for the first `_ids_collected` lines.
        self._ids: dict[File, set[object]] = defaultdict(set)
        self._ids_collected = 0
        # By key: the calls as they were returned, and the name of the call that wrote each summary.
        self._calls: dict[str, Call] = {}
        self._writers: dict[str, str] = {}
        self._trailing: dict[str, tuple[Message, ...]] = {}
        # The key of the call that holds the messages of a session without a reply, if one was returned.
        self._unanswered = ""
        # The keys of the calls that were returned with more than the replay gave them.
        self._amended: list[str] = []

    def calls(self) -> Iterable[Call]:
        return self._calls.values()

    def add(self, chunks: Sequence[Record]) -> CallChanges | None:
        ranked_before = sorted(self._files.values(), key=File.rank)
        without_attachments = {file for file in ranked_before if not file.has_attachments}
        new: dict[File, list[Line]] = defaultdict(list)
        for chunk in chunks:
            name = session_of(chunk), chunk.origin.file
            file = self._files.setdefault((*name, False), File(chunk))
            new[file] += (lines := file.add(chunk))
            nested = self._files.get((*name, True)) or File(chunk, is_nested=True)
            if inner := progress.inner_lines(lines, nested):
                self._files[*name, True] = nested
                new[nested] += nested.add_lines(inner)
        ranked = sorted(self._files.values(), key=File.rank)
        if ranked_before and not self._can_append(new, ranked_before, ranked):
            return None
        start = len(self._lines)
        changed = [uuid for file in ranked for line in new.get(file, ()) for uuid in self._take(line)]
        # A file's first attachment shows that its client records them, which all of its boundaries state.
        changed += [next(iter(file.lines)) for file in without_attachments if file.has_attachments]
        start = min([start, *(self._order.indexes[uuid] for uuid in changed)])
        return self._publish(self._replay_from(start), ranked)

    def _can_append(self, new: dict[File, list[Line]], ranked_before: list[File], ranked: list[File]) -> bool:
        """Whether replaying the new lines last gives the same result as replaying each at the end of its own file."""
        replayed = set(ranked_before)
        if [file for file in ranked if file in replayed] != ranked_before:
            return False
        for file, lines in new.items():
            if later_files := [later for later in ranked[ranked.index(file) + 1 :] if later in replayed]:
                self._collect_ids()
                ids = {mentioned for line in lines for mentioned in _mentioned_ids(line)}
                # A stream repeats some of its transcript's lines without any id in common.
                has_stream = any(later.first_line.is_streamed and not later.is_nested for later in later_files)
                if has_stream or any(not ids.isdisjoint(self._ids[later]) for later in later_files):
                    return False
        return True

    def _collect_ids(self) -> None:
        """Put off until it is needed, which it never is when a session is read all at once."""
        for line in self._lines[self._ids_collected :]:
            self._ids[line.file].update(_mentioned_ids(line))
        self._ids_collected = len(self._lines)

    def _take(self, line: Line) -> Iterator[str]:
        """Queues the line for the replay, and yields the uuids of the lines whose meaning it changes."""
        if line.file.lines[line.uuid] is line:
            if (index := self._order.add(line)) < len(self._lines) - 1:
                self._ids_collected = min(self._ids_collected, index)
                yield self._lines[index].uuid
            self._subagents.add(line)
            self._cost_states.add(line)
        for reply in self._replies.add(line):
            yield from (*reply.lines, line.uuid)
        if boundary := self._summaries.add(line):
            yield from (boundary, line.uuid)

    def _replay_from(self, start: int) -> list[str]:
        """Returns the keys of the calls that may have changed."""
        savepoint = self._savepoints[start] if start < len(self._savepoints) else self._log.savepoint()
        undone = self._log.keys_assigned(self._replay.calls, savepoint)
        self._log.roll_back(savepoint)
        del self._savepoints[start:]
        for line in self._lines[start:]:
            self._savepoints.append(self._log.savepoint())
            self._replay.read(line)
        return [*self._log.keys_assigned(self._replay.calls, savepoint), *undone]

    def _publish(self, keys: list[str], ranked: list[File]) -> CallChanges | None:
        """Returns those of the calls that differ from what was returned before, or None if one no longer exists."""
        replay = self._replay
        unanswered = replay.unanswered(ranked)
        without_reply = {unanswered.name: unanswered} if unanswered else {}
        if any(key not in replay.calls for key in keys) or self._unanswered not in ("", *without_reply):
            return None
        self._unanswered = next(iter(without_reply), "")
        if any(replay.calls[key].boundary or replay.calls[key].writes_summary for key in keys):
            before, self._writers = self._writers, match_writers(replay.compaction_times, replay.summary_call_times)
            keys = [*keys, *(key for key, _ in sorted(before.items() ^ self._writers.items()))]
        amended = self._amend(keys)
        keys, self._amended = [*keys, *self._amended, *amended], list(amended)
        ended, self._trailing = self._trailing, trailing_messages(replay.endings(ranked))
        keys += [key for key in ended | self._trailing if ended.get(key) != self._trailing.get(key)]
        changes = CallChanges([], [], starts_over=False)
        for key in dict.fromkeys([*keys, *without_reply]):
            call, earlier = without_reply.get(key) or amended.get(key) or replay.calls[key], self._calls.get(key)
            if key in self._trailing:
                call = replace(call, trailing=self._trailing[key])
            if call.boundary and key in self._writers:
                call = replace(call, boundary=replace(call.boundary, writer=self._writers[key]))
            if earlier and earlier.name != call.name:
                return None
            if earlier is None or _all_fields(earlier) != _all_fields(call):
                self._calls[key] = call
                changes.calls.append(call)
                changes.replaced.extend([earlier] if earlier else [])
        return changes

    def _amend(self, changed: list[str]) -> dict[str, Call]:
        """Returns the calls with what depends on several files, and so cannot be known while one is replayed."""
        calls = self._replay.calls
        amended = {key: replace(calls[key], **new) for key, new in self._subagents.amendments(calls, changed).items()}
        if not self._cost_states:
            return amended
        settled = calls | amended
        self._cost_states.settle(settled)
        return {key: call for key, call in settled.items() if call is not calls[key]}


def _mentioned_ids(line: Line) -> Iterator[object]:
    """Yields every id through which the replay of this line can depend on another line, or affect it."""
    yield from filter(None, (line.uuid, line.parent, line.logical_parent))
    if line.message:
        yield from (*line.message.tool_calls, *line.message.tool_results)
    if line.kind == "assistant":
        yield line.response_id
    elif line.kind == "compact_boundary":
        yield from boundaries.kept_lines(boundaries.metadata_of(line), {})
    elif line.fields.get("isCompactSummary"):
        yield boundaries.summary_identity(line) or line.uuid
