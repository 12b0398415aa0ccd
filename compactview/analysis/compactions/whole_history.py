"""Everything that was said before a compaction, including what earlier compactions had replaced."""

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.messages import ERASED_PREFIX


def whole_history(compaction: AnalysedCompaction) -> list[TimelineEntry] | None:
    """Returns the messages from the start of the thread, with the earlier summaries among them.

    Returns None if some of them were not recorded or have been purged, since then anything might have been said.
    """
    positions: set[int] = set()
    current: AnalysedCompaction | None = compaction
    while current is not None:
        if not current.step.complete or not current.replaced:
            return None
        positions.update(current.replaced, current.context_before, current.kept)
        previous = current.previous
        if previous is None and current.timeline.last_summary(current.replaced):
            return None
        current = previous
    entries = list(compaction.timeline.at(sorted(positions)))
    messages = (entry.message for entry in entries)
    if any(each.is_missing or each.is_shortened or ERASED_PREFIX in each.words for each in messages):
        return None
    return entries
