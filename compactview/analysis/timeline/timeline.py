"""A conversation's steps and messages in order. They are added at the end, and only ever removed from the end."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from compactview.analysis.facts import Facts
from compactview.analysis.timeline.branches import Branches
from compactview.analysis.timeline.positions import Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.analysis.timeline.token_counts import TokenCounts
from compactview.history.content import items
from compactview.history.messages import Message

# What a message comes after: the position of the one before it or, for a first message, the name of its agent.
Predecessor = int | str


class Timeline:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.entries: list[TimelineEntry] = []
        self.branches = Branches()
        self.tokens = TokenCounts(self.steps, self.entries)
        self._summary_positions: list[int] = []
        self._block_positions: list[int] = []
        self._steps_by_name = Facts[str, Step]()
        # Entries by their predecessor and content hash, so that a retry or a rewind reuses the entries that it repeats.
        self._successors = Facts[tuple[Predecessor, bytes], TimelineEntry]()
        self._blocks = Facts[bytes, TimelineEntry]()

    def __getitem__(self, position: int) -> TimelineEntry:
        return self.entries[position - 1]

    def at(self, positions: Iterable[int]) -> Iterator[TimelineEntry]:
        return (self.entries[position - 1] for position in positions)

    def step_of(self, entry: TimelineEntry) -> Step:
        return self.steps[entry.step_number - 1]

    def step_named(self, name: str) -> Step | None:
        return self._steps_by_name.latest(name)

    def is_continued(self, step: Step) -> bool:
        return step in self.branches.continuations

    def first_position_from(self, number: int) -> int:
        """Returns the position of the first message that this step or a later one added, or would add."""
        return bisect_left(self.entries, number, key=lambda entry: entry.step_number) + 1

    def count(self, positions: Positions) -> int:
        """Returns the number of API messages. One that was split at a compaction block has several positions."""
        return sum(not entry.message.part or entry.position - 1 not in positions for entry in self.at(positions))

    def last_summary(self, positions: Positions) -> TimelineEntry | None:
        for start, stop in reversed(positions.runs):
            index = bisect_left(self._summary_positions, stop)
            if index and self._summary_positions[index - 1] >= start:
                return self[self._summary_positions[index - 1]]
        return None

    def blocks_sent(self, step: Step) -> list[TimelineEntry]:
        """Returns the compaction blocks in the request itself, without those that a thread keeps on the server."""
        if step.call.thread_parent:
            return [entry for entry in step.entries if entry.message.block is not None and not entry.is_reply]
        places = self._block_positions
        runs = (places[bisect_left(places, start) : bisect_left(places, stop)] for start, stop in step.sent.runs)
        return [self[position] for run in runs for position in run] if places else []

    def find(self, message: Message, after: Predecessor) -> TimelineEntry | None:
        """Returns the entry that said the same at the same point. A compaction block is recognised anywhere."""
        return self._successors.latest((after, message.meaning)) or self._blocks.latest(message.meaning)

    def add_entry(
        self,
        message: Message,
        after: Predecessor,
        *,
        is_reply: bool = False,
        is_summary: bool = False,
        revises: TimelineEntry | None = None,
    ) -> TimelineEntry:
        """Adds a message of the step that will be added next."""
        number, position = len(self.steps) + 1, len(self.entries) + 1
        is_summary = is_summary or (message.voice == "summary" and bool(message.text))
        entry = TimelineEntry(position, message, number, is_reply, is_summary, revises, items(message))
        self.entries.append(entry)
        self._successors.add(number, (after, message.meaning), entry)
        if message.block is not None:
            self._blocks.add(number, message.meaning, entry)
            self._block_positions.append(position)
        if is_summary:
            self._summary_positions.append(position)
        return entry

    def add_step(self, step: Step) -> None:
        self.steps.append(step)
        self._steps_by_name.add(step.number, step.call.name, step)
        self.branches.add(step)

    def cut_back(self, number: int) -> None:
        """Removes the step with this number, the later steps, and the messages that they added."""
        del self.steps[number - 1 :]
        del self.entries[self.first_position_from(number) - 1 :]
        for positions in (self._summary_positions, self._block_positions):
            del positions[bisect_left(positions, len(self.entries) + 1) :]
        for facts in (self.branches, self.tokens, self._steps_by_name, self._successors, self._blocks):
            facts.cut_back(number)
