"""Gives each message of a conversation one position, by matching every request against the one that it continues."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import islice

from compactview.analysis.linking.link_keys import DISTINCTIVE_REPLY
from compactview.analysis.timeline.positions import NOWHERE, Positions
from compactview.analysis.timeline.steps import Step, TimelineEntry
from compactview.history.contexts import Context
from compactview.history.messages import Message


class Timeline:
    def __init__(self) -> None:
        self.entries: list[TimelineEntry] = []
        self._summaries: list[int] = []
        # Which entry with a given meaning has followed a given position. Retries and rewinds find their turns here.
        self._followers: dict[tuple[int | str, bytes], TimelineEntry] = {}
        self._blocks: dict[bytes, TimelineEntry] = {}
        self._block_positions: list[int] = []

    def __getitem__(self, position: int) -> TimelineEntry:
        return self.entries[position - 1]

    def at(self, positions: Iterable[int]) -> Iterator[TimelineEntry]:
        return (self.entries[position - 1] for position in positions)

    def count(self, positions: Positions) -> int:
        """How many messages these are on the wire, where a block and the text after it are one."""
        return sum(not entry.message.part or entry.position - 1 not in positions for entry in self.at(positions))

    def last_summary(self, positions: Positions) -> TimelineEntry | None:
        for start, stop in reversed(positions.runs):
            index = bisect_left(self._summaries, stop)
            if index and self._summaries[index - 1] >= start:
                return self[self._summaries[index - 1]]
        return None

    def blocks_sent(self, step: Step) -> list[TimelineEntry]:
        """The compaction blocks in the request itself, and not in the history that a thread keeps on the server."""
        if step.call.thread_parent:
            return [entry for entry in step.entries if entry.message.block is not None and not entry.is_reply]
        places = self._block_positions
        runs = (places[bisect_left(places, start) : bisect_left(places, stop)] for start, stop in step.sent.runs)
        return [self[position] for run in runs for position in run] if places else []

    def mark_summary(self, entry: TimelineEntry) -> None:
        if not entry.is_summary:
            entry.is_summary = True
            self._summaries.insert(bisect_left(self._summaries, entry.position), entry.position)

    def place_reply(self, step: Step, reply: Message) -> Positions:
        previous, positions = step.sent.last, []
        for part in reply.parts if reply.blocks else ():
            entry = self._add(step, part, previous)
            entry.is_reply = True
            positions.append(previous := entry.position)
        return Positions.of(positions)

    def place_after(self, step: Step, known: Positions, messages: Iterable[Message]) -> Positions:
        previous, positions = known.last, []
        for message in messages:
            for part in message.parts:
                positions.append(previous := self._find_or_add(step, part, previous).position)
        return known.plus(positions)

    def place_request(self, step: Step, context: Context, base: Step | None) -> Positions:
        if base is None:
            return self.place_after(step, NOWHERE, context.messages())
        added = self._added_to(base, context)
        if added is not None:
            return self.place_after(step, base.ending, added)
        parts = [part for message in context.messages() for part in message.parts]
        same, edited = _match(parts, list(self.at(base.ending)))
        previous, positions = None, []
        for index, part in enumerate(parts):
            entry = same.get(index) or self._find_or_add(step, part, previous, edited.get(index))
            positions.append(previous := entry.position)
        return Positions.of(positions)

    def _added_to(self, base: Step, context: Context) -> list[Message] | None:
        """The new messages, if the request simply continues `base`. This costs only what is new."""
        boundary = base.call.boundary
        earlier = boundary.after if boundary and boundary.after else base.call.context
        if earlier is None or base.call.thread_parent or context.length < earlier.length:
            return None
        nodes = list(islice(context.backwards(), context.length - earlier.length))
        start = nodes[-1].parent if nodes else context
        if start is not earlier and start.meaning != earlier.meaning:
            return None
        parts = [part for node in reversed(nodes) for part in node.message.parts]
        reply = [] if boundary else [entry.message for entry in self.at(base.reply)]
        if len(parts) < len(reply) or any(a is not b and a.meaning != b.meaning for a, b in zip(parts, reply)):  # noqa: B905
            return None
        return parts[len(reply) :]

    def _find_or_add(
        self, step: Step, part: Message, previous: int | None, edits: TimelineEntry | None = None
    ) -> TimelineEntry:
        entry = self._followers.get((previous or step.call.agent, part.meaning)) or self._blocks.get(part.meaning)
        if entry is None:
            entry = self._add(step, part, previous)
            entry.revises = edits and (edits.revises or edits)
        return entry

    def _add(self, step: Step, part: Message, previous: int | None) -> TimelineEntry:
        entry = TimelineEntry(len(self.entries) + 1, part, step)
        self.entries.append(entry)
        step.entries.append(entry)
        self._followers[previous or step.call.agent, part.meaning] = entry
        if part.block is not None:
            self._blocks[part.meaning] = entry
            self._block_positions.append(entry.position)
        if part.voice == "summary" and part.text:
            self.mark_summary(entry)
        return entry


def _match(
    parts: list[Message], known: list[TimelineEntry]
) -> tuple[dict[int, TimelineEntry], dict[int, TimelineEntry]]:
    """For each part that has one: the entry that it is, and the entry that it is an edit of."""
    same: dict[int, TimelineEntry] = {}
    for index, (part, entry) in enumerate(zip(parts, known, strict=False)):
        if part.meaning != entry.message.meaning:
            break
        same[index] = entry
    start = len(same)
    # What follows the last reply is the new turn, even if the user has said the same before.
    stop = 1 + max((index for index, part in enumerate(parts) if part.voice == "assistant"), default=-1)
    new, old = parts[start:stop], known[start:]
    edited: dict[int, TimelineEntry] = {}
    for action, new_start, new_stop, old_start, old_stop in _align(new, [entry.message for entry in old]):
        run, originals = new[new_start:new_stop], old[old_start:old_stop]
        if action == "equal" and (len(run) > 1 or is_distinctive(run[0]) or new_stop < len(new)):
            same |= dict(enumerate(originals, start + new_start))
        elif action == "replace":
            in_place = new_stop < len(new) and [p.voice for p in run] == [e.message.voice for e in originals]
            by_tool = {ids: entry for entry in originals if (ids := _tool_ids(entry.message))}
            for offset, part in enumerate(run):
                original = originals[offset] if in_place else by_tool.get(_tool_ids(part))
                if original is not None and not original.is_summary:
                    edited[start + new_start + offset] = original
    return same, edited


def _align(new: list[Message], old: list[Message]) -> Iterator[tuple[str, int, int, int, int]]:
    """The latest distinctive reply that both have is a fixed point, which no common turn is matched across."""
    places = {message.meaning: index for index, message in enumerate(old) if message.voice == "assistant"}
    shared = [index for index, part in enumerate(new) if part.meaning in places and is_distinctive(part)]
    here, there = (shared[-1] + 1, places[new[shared[-1]].meaning] + 1) if shared else (0, 0)
    for ours, theirs in ((range(here), range(there)), (range(here, len(new)), range(there, len(old)))):
        # From the end, since clients keep the latest turns: of two that read alike, the later one is meant.
        a, b = [new[index].meaning for index in reversed(ours)], [old[index].meaning for index in reversed(theirs)]
        for action, a_start, a_stop, b_start, b_stop in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
            yield action, ours.stop - a_stop, ours.stop - a_start, theirs.stop - b_stop, theirs.stop - b_start


def is_distinctive(message: Message) -> bool:
    return bool(message.tool_calls) or message.text_length >= DISTINCTIVE_REPLY


def _tool_ids(message: Message) -> tuple[str, ...]:
    ids = (*message.tool_calls, *message.tool_results)
    return (message.role, ids[-1]) if ids else ()
