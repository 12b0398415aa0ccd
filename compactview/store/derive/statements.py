"""Turns the verdicts on what the user said before a compaction into `Statement` rows and counts on `Compaction`."""

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.preferences import Preferences
from compactview.analysis.statements.compactions import has_statements, judgement_of
from compactview.analysis.statements.fates import FATES
from compactview.analysis.statements.listing import listed
from compactview.store.database.bulk import Row
from compactview.store.models import Compaction


def columns_and_rows(compaction: AnalysedCompaction, preferences: Preferences) -> tuple[Row, list[Row]]:
    judgement = None if preferences.defers_statements else judgement_of(compaction)
    columns: Row = {"method": "", "note": "", **dict.fromkeys((*FATES, "dropped"))}
    rows = []
    if judgement is not None:
        dropped = sum(verdict.dropped_at == compaction.id for verdict in judgement.verdicts)
        columns.update(judgement.counts.items(), method=judgement.method, note=judgement.note, dropped=dropped)
        rows = [{"compaction_id": compaction.id, **each._asdict()} for each in listed(compaction, judgement)]
    elif has_statements(compaction):
        columns["method"] = Compaction.StatementsMethod.PENDING.value
    return {f"statements_{name}": value for name, value in columns.items()}, rows
