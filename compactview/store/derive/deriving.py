"""Brings the derived tables in line with an analysis.

There is one way to write: each changed conversation's rows are replaced from its first changed step on. For a first
analysis that is step 1. Of those rows, only the ones that differ from what is stored are sent to the database.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Model, Q, QuerySet

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.pipeline import Analysis
from compactview.analysis.review import Review
from compactview.analysis.stages import Change
from compactview.store import models
from compactview.store.annotations import triage
from compactview.store.database import bulk
from compactview.store.derive import carrying, rollups, rows, search_index, searchable_statements, statements

# Each conversation that is written in part adds a condition to the queries, and SQLite limits their number.
_MAX_PARTIAL = 100


class _Start(NamedTuple):
    """Where a conversation's rows are replaced from, in the numbering of each table."""

    step: int
    position: int
    rollup: int
    passage: int
    compaction: int
    payoff: int
    carried: int
    # A later finding can be merged into an earlier one, and there are few, so all of them are compared.
    finding: int = 1

    @classmethod
    def of(cls, conversation: AnalysedConversation, change: Change) -> "_Start":
        position = conversation.timeline.first_position_from(change.first_step)
        steps = [compaction.step.number for compaction in conversation.compactions]
        return cls(
            step=change.first_step,
            position=position,
            rollup=rollups.block_start(change.first_step),
            passage=search_index.passage_start(position),
            compaction=1 + sum(step < change.first_compaction_step for step in steps),
            payoff=1 + sum(step < change.first_payoff_step for step in steps),
            carried=min(position, change.first_carried_position),
        )


class Derived:
    """The rows for the changes to an analysis. They are worked out before the write lock is taken."""

    def __init__(
        self, analysis: Analysis, changes: Mapping[Review, Change], project: int, record_group_of: Mapping[int, int]
    ) -> None:
        self._rows: dict[type[Model], list[bulk.Row]] = defaultdict(list)
        # For each finding that only repeats another, the id of that other.
        self._successors: dict[str, str] = {}
        # The conversations that keep some of their rows, and those that keep all.
        self._partial: dict[str, _Start] = {}
        self._unchanged = [review.conversation.id for review in analysis.reviews if review not in changes]
        for review, change in changes.items():
            conversation = review.conversation
            is_partial = change.first_step > 1 and len(self._partial) < _MAX_PARTIAL
            start = _Start.of(conversation, change if is_partial else Change())
            if is_partial:
                self._partial[conversation.id] = start
            record_group = record_group_of[conversation.steps[0].call.records[0]]
            self._rows[models.Conversation].append(rows.conversation(conversation, project, record_group))
            self._add(review, start)

    def _add(self, review: Review, start: _Start) -> None:
        conversation, tables = review.conversation, self._rows
        for step in conversation.steps[start.step - 1 :]:
            tables[models.Call].append(rows.call(step, conversation))
            tables[models.Entry] += rows.entries(step, conversation.id)
            tables[models.UsageIteration] += rows.iterations(step, conversation)
        tables[models.Rollup] += rollups.rollups(conversation, start.rollup)
        tables[models.CarriedMessage] += carrying.carried_messages(conversation, start.carried)
        tables[models.Passage] += search_index.passages(conversation, start.passage)
        tables[models.SearchableStatement] += searchable_statements.rows(conversation, start.position)
        for number, compaction in enumerate(conversation.compactions, 1):
            if number >= start.compaction:
                counts, listed = statements.columns_and_rows(compaction, conversation.preferences)
                tables[models.Compaction].append(rows.compaction(compaction, number, conversation) | counts)
                tables[models.Statement] += listed
            if number >= start.payoff and (payoff := conversation.payoffs.of(compaction)):
                tables[models.Payoff].append(rows.payoff(payoff))
        for number, finding in enumerate(review.findings(), 1):
            tables[models.Finding].append(rows.finding(finding, number, conversation.id))
            self._successors |= dict.fromkeys(finding.repeats, finding.id)

    def write(self, record_groups: Sequence[int]) -> None:
        """Also deletes the conversations of these record groups that the analysis no longer has."""
        changed = models.Conversation.objects.filter(record_group__in=record_groups).exclude(pk__in=self._unchanged)
        whole = changed.exclude(pk__in=self._partial)
        # Without a needless OR, the database goes straight to the end of a long conversation by its index.
        whole = whole if whole.exists() else whole.none()

        def replaced(column: str, start: str) -> Q:
            condition = Q(conversation__in=whole)
            for conversation, starts in self._partial.items():
                condition |= Q(conversation=conversation, **{f"{column}__gte": getattr(starts, start)})
            return condition

        calls = models.Call.objects.filter(replaced("step", "step"))
        compactions = models.Compaction.objects.filter(replaced("number", "compaction"))
        with_payoffs = models.Compaction.objects.filter(replaced("number", "payoff"))
        # Each table's stored rows that are replaced, and the columns that identify a row.
        tables: list[tuple[QuerySet[Any], tuple[str, ...]]] = [
            (models.Payoff.objects.filter(compaction__in=with_payoffs), ("compaction_id",)),
            (models.Rollup.objects.filter(replaced("step", "rollup")), ("conversation_id", "step", "model")),
            (models.CarriedMessage.objects.filter(replaced("position", "carried")), carrying.KEY),
            (models.Passage.objects.filter(replaced("start", "passage")), search_index.KEY),
            (models.SearchableStatement.objects.filter(replaced("position", "position")), searchable_statements.KEY),
            (models.Finding.objects.filter(replaced("number", "finding")), ("id",)),
            (models.Statement.objects.filter(compaction__in=compactions), ("compaction_id", "number")),
            (compactions, ("id",)),
            (models.UsageIteration.objects.filter(call__in=calls), ("call_id", "index")),
            (models.Entry.objects.filter(replaced("position", "position")), ("conversation_id", "position")),
            (calls, ("id",)),
            (changed, ("id",)),
        ]
        # Deleting comes last, because until all are written a row may still belong to a conversation that is gone.
        unwanted = [(stored.model, bulk.synchronise(stored, self._rows[stored.model], key)) for stored, key in tables]
        for model, keys in unwanted:
            bulk.delete(model, keys)
        triage.pass_on(models.Call.objects.filter(conversation__in=changed), self._successors)
