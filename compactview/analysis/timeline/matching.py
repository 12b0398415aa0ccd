"""Compares a request with the history that it continues, where the client has removed or edited messages."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from compactview.analysis.linking.link_keys import DISTINCTIVE_REPLY
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.messages import Message


def match(
    parts: list[Message], known: list[TimelineEntry]
) -> tuple[dict[int, TimelineEntry], dict[int, TimelineEntry]]:
    """Returns two maps from the index of a part: to the known entry that it repeats, and to the one that it edits."""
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
    """Yields the opcodes of difflib that turn one list into the other.

    The lists are split at the latest distinctive reply that both hold, so that no common turn is matched across it.
    """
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
