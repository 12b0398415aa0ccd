"""A compaction's statements as the report and the store hold them: in order, located, and safe to show."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from compactview.analysis import secrets
from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.statements.fates import Judgement
from compactview.analysis.timeline.timeline import Timeline
from compactview.history.text import clean

_CLOSEST_LENGTH = 600


class ListedStatement(NamedTuple):
    """The fields are those of the store's model `Statement`, which explains them."""

    number: int
    position: int
    file: str
    line: int | None
    text: str
    context: str
    closest: str
    fate: str
    rank: float
    is_restored: bool
    was_carried: bool
    is_certain: bool
    dropped_at_id: str | None


# Masking is slow, and the latest compaction is stored again after every call.
_listed = WeakKeyDictionary[AnalysedCompaction, tuple[Judgement, list[ListedStatement]]]()
# Each compaction lists again what the one before listed.
_masks = WeakKeyDictionary[Timeline, Callable[[str], str]]()


def listed(compaction: AnalysedCompaction, judgement: Judgement) -> list[ListedStatement]:
    if compaction not in _listed or _listed[compaction][0] is not judgement:
        _listed[compaction] = judgement, _list(compaction, judgement)
    return _listed[compaction][1]


def _list(compaction: AnalysedCompaction, judgement: Judgement) -> list[ListedStatement]:
    timeline = compaction.timeline
    mask = _masks.setdefault(timeline, cache(secrets.mask))
    verdicts = judgement.missing_first
    entries = timeline.at(verdict.statement.position for verdict in verdicts)
    origins = (timeline.step_of(entry).call.origin for entry in entries)
    return [
        ListedStatement(
            number=number,
            position=verdict.statement.position,
            file=clean(origin.file),
            line=origin.line,
            text=mask(clean(verdict.statement.text)),
            context=mask(verdict.statement.context),
            closest=mask(secrets.shorten(verdict.closest, _CLOSEST_LENGTH)),
            fate=verdict.fate,
            rank=verdict.statement.rank,
            is_restored=verdict.is_restored,
            was_carried=verdict.was_carried,
            is_certain=verdict.is_certain,
            dropped_at_id=verdict.dropped_at,
        )
        for number, (verdict, origin) in enumerate(zip(verdicts, origins, strict=True), 1)
    ]
