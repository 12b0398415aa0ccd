"""Brings the derived tables in line with an analysis, writing only the rows that differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.db.models import Q

from compactview.analysis.findings.review import Review
from compactview.store import models
from compactview.store.annotations import triage
from compactview.store.database import bulk
from compactview.store.derive import rollups, rows, search_index


@dataclass
class Derived:
    """Worked out before the write lock is taken."""

    conversations: list[bulk.Row] = field(default_factory=list)
    calls: list[bulk.Row] = field(default_factory=list)
    entries: list[bulk.Row] = field(default_factory=list)
    iterations: list[bulk.Row] = field(default_factory=list)
    compactions: list[bulk.Row] = field(default_factory=list)
    findings: list[bulk.Row] = field(default_factory=list)
    payoffs: list[bulk.Row] = field(default_factory=list)
    passages: list[bulk.Row] = field(default_factory=list)
    rollups: list[bulk.Row] = field(default_factory=list)
    # For each finding that only repeats another, that other.
    successors: dict[str, str] = field(default_factory=dict)

    def add(self, review: Review, project: int, record_group_of: Mapping[int, int]) -> None:
        """The rows of one conversation, from its first changed call on."""
        found = review.conversation
        start = found.changed_from
        self.conversations.append(rows.conversation(found, project, record_group_of[found.steps[0].call.records[0]]))
        for step in found.steps[start - 1 :]:
            self.calls.append(rows.call(step, found.id))
            self.entries += rows.entries(step, found.id)
            self.iterations += rows.iterations(step, found.id)
        self.rollups += rollups.rollups(found.steps[rollups.block_start(start) - 1 :], found.id)
        attempts = enumerate(found.compactions, 1)
        self.compactions += [rows.compaction(c, number, found.id) for number, c in attempts if c.step.number >= start]
        findings = review.findings()
        self.findings += [rows.finding(f, number, found.id) for number, f in enumerate(findings, 1)]
        self.successors |= {repeat: finding.id for finding in findings for repeat in finding.repeats}
        self.payoffs += map(rows.payoff, found.payoffs.changed.values())
        self.passages += search_index.passages(found)
        found.settle()

    def replace_record_groups(self, record_groups: Sequence[int]) -> None:
        whole = Q(conversation__record_group__in=record_groups)
        payoffs = models.Payoff.objects.filter(compaction__conversation__record_group__in=record_groups)
        bulk.delete(models.Payoff, bulk.synchronise(payoffs, self.payoffs, ("compaction_id",)))
        self._write_rollups(whole)
        passages = models.Passage.objects.filter(whole)
        bulk.delete(models.Passage, bulk.synchronise(passages, self.passages, search_index.KEY))
        self._write(Q(record_group__in=record_groups), whole, whole, whole, whole)

    def replace_end(self) -> None:
        """For the rows of a single conversation that was written before and has only grown."""
        bulk.insert(models.Payoff, self.payoffs, key=("compaction_id",), replace=True)
        bulk.insert(models.Passage, self.passages, key=search_index.KEY, replace=True)
        own = Q(conversation=self.conversations[0]["id"])
        calls = own & Q(step__gte=self.calls[0]["step"])
        entries = own & Q(position__gte=self.entries[0]["position"]) if self.entries else Q(pk__in=[])
        of_calls = Q(call__in=models.Call.objects.filter(calls))
        self._write_rollups(own & Q(step__gte=rollups.block_start(self.calls[0]["step"])))
        self._write(Q(pk=self.conversations[0]["id"]), calls, entries, of_calls, own)

    def _write_rollups(self, replaced: Q) -> None:
        stored = models.Rollup.objects.filter(replaced)
        bulk.delete(models.Rollup, bulk.synchronise(stored, self.rollups, ("conversation_id", "step", "model")))

    def _write(self, conversations: Q, calls: Q, entries: Q, of_calls: Q, findings: Q) -> None:
        tables = (
            (models.Finding.objects.filter(findings), self.findings, ("id",)),
            (models.Compaction.objects.filter(of_calls), self.compactions, ("id",)),
            (models.UsageIteration.objects.filter(of_calls), self.iterations, ("call_id", "index")),
            (models.Entry.objects.filter(entries), self.entries, ("conversation_id", "position")),
            (models.Call.objects.filter(calls), self.calls, ("id",)),
            (models.Conversation.objects.filter(conversations), self.conversations, ("id",)),
        )
        # Deleting comes last: until all are written, a row may still hang on a conversation that was merged away.
        unwanted = [(stored.model, bulk.synchronise(stored, wanted, key)) for stored, wanted, key in tables]
        for model, keys in unwanted:
            bulk.delete(model, keys)
        triage.pass_on(models.Call.objects.filter(findings), self.successors)
