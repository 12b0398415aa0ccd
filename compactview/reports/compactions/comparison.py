"""Builds the before and after columns of the Compaction page, marking what became of each message."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from compactview.reports.conversations.originals import entries_at
from compactview.store.models import Call, Compaction, Entry, Finding


class Fate(Enum):
    """What became of a message, with the sign and the word that the page shows for it."""

    SUMMARISED = "≈", "summarised"
    LOST = "✕", "lost"
    KEPT = "=", "kept"
    NEW = "+", "new"
    SUMMARY = "Σ", "summary"
    TWICE = "‼", "sent twice"
    PUT_BACK = "↺", "put back"
    VANISHED = "✕", "vanished"
    LEFT_BEHIND = "−", "left behind"
    CLEARED = "∅", "cleared"
    UNKNOWN = "?", "kept or summarised"
    UNCHANGED = "·", "unchanged"

    def __init__(self, sign: str, word: str) -> None:
        self.sign = sign
        self.word = word

    @property
    def is_trouble(self) -> bool:
        return self in (Fate.LOST, Fate.TWICE, Fate.VANISHED)


class Marked(NamedTuple):
    entry: Entry
    fate: Fate


class Band(NamedTuple):
    """A range of rows in each column that the page draws side by side."""

    before: range
    after: range
    kept: bool


@dataclass
class Comparison:
    """The messages before and after a compaction."""

    before: list[Marked]
    after: list[Marked]
    # The block that the response held, which a request may have changed or left out.
    block: Entry | None
    # The call whose request is shown in the `after` column.
    request: Call | None

    @property
    def bands(self) -> list[Band]:
        """Split both columns into alternating bands of changed and kept messages, so that kept messages line up."""
        opposite = {marked.entry.origin: index for index, marked in enumerate(self.before) if marked.fate is Fate.KEPT}
        bands: list[Band] = []
        left = right = 0
        for index, marked in enumerate(self.after):
            other = opposite.get(marked.entry.origin, -1)
            if marked.fate is not Fate.KEPT or other < left:
                continue
            start = (other, index)
            if (left, right) != start or not bands:
                bands.append(Band(range(left, other), range(right, index), kept=False))
            else:
                run = bands.pop()
                start = (run.before.start, run.after.start)
            left, right = other + 1, index + 1
            bands.append(Band(range(start[0], left), range(start[1], right), kept=True))
        if not bands or left < len(self.before) or right < len(self.after):
            bands.append(Band(range(left, len(self.before)), range(right, len(self.after)), kept=False))
        return bands

    @property
    def vanished(self) -> list[Entry]:
        return [marked.entry for marked in self.before if marked.fate is Fate.VANISHED]

    @property
    def messages_before(self) -> int:
        return _count_messages(self.before)

    @property
    def messages_after(self) -> int:
        return _count_messages(self.after)


def request_shown(compaction: Compaction, findings: Iterable[Finding]) -> Call | None:
    """Return the first later call that misused the summary or, if none did, the first call after the compaction."""
    swaps = (finding for finding in findings if finding.rule and finding.rule.shows_request)
    return next((finding.call for finding in swaps if finding.call_id != compaction.call_id), compaction.next_call)


def compare(compaction: Compaction, findings: Sequence[Finding]) -> Comparison:
    """Mark each message before and after the compaction with its fate. Findings say which were lost or sent twice."""
    request = request_shown(compaction, findings)
    sent = compaction.after
    if request is not None and request != compaction.next_call:
        sent = request.sent if request.error else request.seen
    block = [compaction.block] if compaction.block else []
    entries = entries_at(compaction.conversation, compaction.before, sent, compaction.kept, block)
    flagged: dict[int, Fate] = {}
    for finding in findings:
        if fate := _fate_from(finding):
            flagged |= {item["position"]: fate for item in finding.evidence}
    replaced, kept = (_origins(entries, positions) for positions in (compaction.replaced, compaction.kept))
    earlier = _origins(entries, compaction.before)
    has_new_summary = any(
        entries[position].voice == "summary" and entries[position].origin not in replaced
        for position in sent or ()
        if position in entries
    )

    def before(entry: Entry) -> Fate:
        if compaction.kind == "context-edit":
            return Fate.CLEARED if entry.origin in replaced else Fate.UNCHANGED
        if flagged.get(entry.position) in (Fate.LOST, Fate.VANISHED):
            return flagged[entry.position]
        if compaction.outcome != "ok":
            return Fate.UNCHANGED
        if entry.position in compaction.uncertain:
            return Fate.UNKNOWN
        if entry.position in compaction.call.cleared:
            return Fate.CLEARED
        if entry.origin in replaced:
            return Fate.SUMMARISED
        if entry.origin in kept:
            return Fate.KEPT
        return Fate.LEFT_BEHIND if compaction.swapped else Fate.UNCHANGED

    def after(entry: Entry) -> Fate:
        if compaction.kind == "context-edit":
            return before(entry)
        if entry.voice == "summary" and (entry.origin not in replaced or has_new_summary):
            return Fate.SUMMARY
        if entry.origin in kept:
            return Fate.KEPT
        if entry.origin in replaced and has_new_summary and compaction.swapped:
            return Fate.TWICE if Fate.TWICE in flagged.values() else Fate.PUT_BACK
        return Fate.UNCHANGED if entry.origin in earlier else Fate.NEW

    # Turns that went missing between two requests are in neither of them.
    vanished = {position for position, fate in flagged.items() if fate is Fate.VANISHED} - set(compaction.before)
    entries |= entries_at(compaction.conversation, vanished)
    return Comparison(
        [
            Marked(entries[position], before(entries[position]))
            for position in (*compaction.before, *sorted(vanished))
            if position in entries
        ],
        [Marked(entries[position], after(entries[position])) for position in sent or () if position in entries],
        entries.get(compaction.block or 0),
        request,
    )


def _fate_from(finding: Finding) -> Fate | None:
    """Return the fate of the messages that a finding cites as evidence, if it implies one."""
    if finding.rule is None:
        return None
    word = "lost" if finding.rule.group == "content" else finding.rule.marks_evidence_as
    return next((fate for fate in Fate if fate.word == word), None)


def _origins(entries: Mapping[int, Entry], positions: Iterable[int]) -> set[int]:
    """Return where these messages first appeared, which identifies a message even if it was sent again elsewhere."""
    return {entries[position].origin for position in positions if position in entries}


def _count_messages(side: list[Marked]) -> int:
    """Count the API messages in a column. A compaction block and the text after it are two entries but one message."""
    positions = {marked.entry.position for marked in side}
    return sum(not marked.entry.part or marked.entry.position - 1 not in positions for marked in side)
