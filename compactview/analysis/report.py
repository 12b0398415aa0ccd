"""The report, as `check`, `report` and the API give it. Stored rows and analysis results both fit its protocols."""

from collections.abc import Iterable
from typing import Protocol

from compactview.analysis.costs.totals import Totals
from compactview.analysis.linking.duplicates import NEVER
from compactview.analysis.review import Review
from compactview.history.records import Problem
from compactview.history.text import one_line
from compactview.history.values import Json
from compactview.pricing.money import to_usd, usd_range

VERSION = 1


class CompactionFigures(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def outcome(self) -> str: ...
    @property
    def stop_reason(self) -> str: ...
    @property
    def messages_replaced(self) -> int | None: ...
    @property
    def messages_kept(self) -> int | None: ...
    @property
    def tokens_before(self) -> int | None: ...
    @property
    def tokens_after(self) -> int | None: ...
    @property
    def cost(self) -> int | None: ...
    @property
    def estimate_low(self) -> int | None: ...
    @property
    def estimate_high(self) -> int | None: ...


class FindingFigures(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def code(self) -> str: ...
    @property
    def severity(self) -> str | None: ...
    @property
    def message(self) -> str: ...
    @property
    def fix(self) -> str: ...
    @property
    def compaction_id(self) -> str | None: ...
    @property
    def file(self) -> str: ...
    @property
    def line(self) -> int | None: ...
    @property
    def cost(self) -> int | None: ...


def conversation_json(
    id: str, project: str, calls: int, compactions: Iterable[CompactionFigures], findings: Iterable[FindingFigures]
) -> Json:
    return {
        "id": id,
        "project": project,
        "calls": calls,
        "compactions": [compaction_json(compaction) for compaction in compactions],
        "findings": [finding_json(finding) for finding in findings],
    }


def compaction_json(compaction: CompactionFigures) -> Json:
    return {
        "id": compaction.id,
        "kind": compaction.kind,
        "outcome": compaction.outcome,
        "stop_reason": one_line(compaction.stop_reason) or None,
        "messages_replaced": compaction.messages_replaced,
        "messages_kept": compaction.messages_kept,
        "tokens_before": compaction.tokens_before,
        "tokens_after": compaction.tokens_after,
        "cost_usd": to_usd(compaction.cost),
        "estimated_cost_usd": usd_range(compaction.estimate_low, compaction.estimate_high),
    }


def finding_json(finding: FindingFigures) -> Json:
    return {
        "id": finding.id,
        "code": finding.code,
        "severity": finding.severity,
        "message": finding.message,
        "fix": finding.fix,
        "compaction": finding.compaction_id,
        "file": finding.file,
        "line": finding.line,
        "cost_usd": to_usd(finding.cost),
    }


def report_json(totals: Totals, conversations: Iterable[Json], problems: Iterable[Problem]) -> Json:
    return {
        "version": VERSION,
        "totals": totals.as_json(),
        "conversations": list(conversations),
        "problems": [problem._asdict() for problem in problems],
    }


def report(reviews: Iterable[Review], problems: Iterable[Problem]) -> Json:
    ordered = sorted(reviews, key=_order)
    conversations = (
        conversation_json(c.id, c.steps[0].call.project, c.totals.calls, c.compactions, review.findings())
        for review in ordered
        for c in [review.conversation]
    )
    return report_json(sum((review.conversation.totals for review in ordered), Totals()), conversations, problems)


def _order(review: Review) -> tuple[object, ...]:
    first = review.conversation.steps[0]
    return first.call.started_at or NEVER, 0 if first.call.started_at else first.call.records[0], first.id
