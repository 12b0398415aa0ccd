"""A compaction of a conversation, as a summary beside what it stands for."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import EvidenceItem, RuleFinding
from compactview.analysis.secrets import shorten
from compactview.analysis.statements.compactions import earlier_compaction, judgement_of
from compactview.analysis.statements.extraction import Statement
from compactview.analysis.summaries.untraced import Retelling, Untraced
from compactview.history.text import clean

# Caches, because the rules run again on the latest compaction after every call.
_retellings = WeakKeyDictionary[AnalysedCompaction, Retelling]()


def retelling(compaction: AnalysedCompaction) -> Retelling | None:
    """None until the model has worked from the summary."""
    if not compaction.swapped:
        return None
    timeline, summary = compaction.timeline, compaction.summary
    after = timeline.at(dict.fromkeys([*compaction.kept, *compaction.uncertain, *(compaction.context_after or ())]))
    current = Retelling(
        {entry.position: entry.message for entry in timeline.at(compaction.replaced) if not entry.is_summary},
        summary.message.text if summary else "",
        [entry.message for entry in after if entry is not summary],
        (compaction.next_request or compaction.step).call.system,
    )
    if _retellings.get(compaction) != current:
        _retellings[compaction] = current
    return _retellings[compaction]


def inherited_rules(compaction: AnalysedCompaction) -> list[Statement]:
    earlier = earlier_compaction(compaction)
    judgement = judgement_of(earlier) if earlier else None
    return [verdict.statement for verdict in judgement.verdicts if verdict.fate != "missing"] if judgement else []


def no_trace(retold: Retelling, lost: Sequence[Untraced], one: str, several: str) -> list[RuleFinding]:
    """One finding for all. Each piece of evidence's label is an item's exact wording."""
    if not lost:
        return []
    what = one if len(lost) == 1 else f"{len(lost)} {several}, among them"
    message = f"No trace found of {what}: “{shorten(lost[0].wording, 200)}”"
    if closest := retold.closest(lost[0].wording):
        message += f" The summary's closest sentence: “{shorten(closest, 140)}”"
    evidence = [EvidenceItem(position=item.position, index=None, label=clean(item.wording)) for item in lost]
    return [RuleFinding(message=message, evidence=evidence)]
