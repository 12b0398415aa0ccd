"""Selects the findings, compactions, failed calls and messages that go into an incident report."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from django.db.models import F

from compactview.history.annotations import MUTED
from compactview.reports.conversations.originals import entries_at
from compactview.reports.search.traces import Trace
from compactview.store.annotations.triage import marks_on
from compactview.store.models import Call, Compaction, Conversation, Entry, Finding, Mark, Statement
from compactview.store.models.triage import WORST_FIRST_IN_ORDER

MAX_FINDINGS = 100
MAX_COMPACTIONS = 100
MAX_FAILED_CALLS = 50
MAX_EVIDENCE = 12
MAX_ORIGINALS = 100
MAX_STATEMENTS = 100


@dataclass
class Incident:
    """A conversation under review, with the phrase that the reviewer traced in it, if any."""

    conversation: Conversation
    phrase: str = ""
    trace: Trace | None = None
    # The message or the summary that the reviewer was looking at.
    shown: Entry | None = None

    @cached_property
    def findings(self) -> list[Finding]:
        found = self.conversation.finding_set.with_status().select_related("call", "compaction")
        return list(found.open_first(*WORST_FIRST_IN_ORDER)[:MAX_FINDINGS])

    @cached_property
    def marks(self) -> dict[str, list[Mark]]:
        """The status changes and notes on each finding, keyed by the finding's id."""
        return marks_on(self.conversation, self.findings)

    @cached_property
    def compactions(self) -> list[Compaction]:
        """The latest compactions, oldest first."""
        found = self.conversation.compaction_set.select_related("call")
        return list(found.order_by("-number")[:MAX_COMPACTIONS])[::-1]

    @cached_property
    def dropped_statements(self) -> list[Statement]:
        """Each statement at the compaction that dropped it, those most likely to matter first."""
        dropped = Statement.objects.filter(compaction__in=self.compactions, dropped_at=F("compaction"))
        return list(dropped.order_by("-rank", "-is_certain", "position", "number")[:MAX_STATEMENTS])

    @cached_property
    def failed_calls(self) -> list[Call]:
        found = self.conversation.call_set.exclude(error="").filter(summarises=False)
        return list(found.order_by("-step")[:MAX_FAILED_CALLS])

    @cached_property
    def reasons(self) -> dict[int, list[str]]:
        """Why each message is included as evidence, keyed by position, with the most important message first."""
        reasons: dict[int, list[str]] = {}
        for position, reason in dict.fromkeys(self._reasons()):
            reasons.setdefault(position, []).append(reason)
        return reasons

    @cached_property
    def evidence(self) -> dict[int, Entry]:
        """The entries of the messages to quote, in timeline order."""
        return dict(sorted(entries_at(self.conversation, list(self.reasons)[:MAX_ORIGINALS]).items()))

    @cached_property
    def calls(self) -> dict[str, Call]:
        """The calls in which the quoted messages first appeared, keyed by id."""
        return self.conversation.call_set.in_bulk({entry.call_id for entry in self.evidence.values()})

    def positions_of(self, finding: Finding) -> list[int]:
        """Return the positions of the messages to quote for a finding. A dismissed finding has none."""
        if finding.status in ("false-alarm", MUTED):
            return []
        return list(dict.fromkeys(item["position"] for item in finding.evidence))[:MAX_EVIDENCE]

    def _reasons(self) -> Iterator[tuple[int, str]]:
        if self.shown:
            yield self.shown.position, "chosen for this report"
        if self.trace:
            yield from ((entry.position, "holds the phrase") for some in self.trace.mentions for entry in some.entries)
            for stage in self.trace.stages:
                if stage.summary:
                    yield stage.summary.position, f"the summary of compaction {stage.compaction.number}"
        for number, finding in enumerate(self.findings, 1):
            positions = self.positions_of(finding)
            yield from ((position, f"evidence for finding {number}") for position in positions)
            if positions and (compaction := finding.compaction) and compaction.block and compaction.outcome == "ok":
                yield compaction.block, f"the summary of compaction {compaction.number}"
