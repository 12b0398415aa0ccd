"""The report, as `check`, `report` and the API give it. Stored rows and analysis results both fit its protocols."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.costs.totals import Totals
from compactview.analysis.linking.duplicates import NEVER
from compactview.analysis.review import Review
from compactview.analysis.secrets import mask
from compactview.analysis.statements.compactions import judgement_of
from compactview.analysis.statements.listing import listed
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
    @property
    def estimate_likely(self) -> int | None: ...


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


class StatementFigures(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def context(self) -> str: ...
    @property
    def fate(self) -> str: ...
    @property
    def closest(self) -> str: ...
    @property
    def rank(self) -> float: ...
    @property
    def is_restored(self) -> bool: ...
    @property
    def dropped_at_id(self) -> str | None: ...
    @property
    def file(self) -> str: ...
    @property
    def line(self) -> int | None: ...


_Compaction = TypeVar("_Compaction", bound=CompactionFigures)


def conversation_json(
    id: str,
    project: str,
    calls: int,
    compactions: Iterable[_Compaction],
    findings: Iterable[FindingFigures],
    statements: Callable[[_Compaction], Json] | None = None,
    *,
    title: str,
    user: str,
) -> Json:
    return {
        "id": id,
        "project": project,
        # A report travels to CI logs, and a title may be a prompt.
        "title": mask(title) or None,
        "user": one_line(user) or None,
        "calls": calls,
        "compactions": [compaction_json(each) | (statements(each) if statements else {}) for each in compactions],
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
        "estimated_cost_usd": usd_range(compaction.estimate_low, compaction.estimate_high, compaction.estimate_likely),
    }


def statements_json(method: str, note: str, statements: Iterable[StatementFigures]) -> Json:
    """Returns the keys that `--statements` adds to a compaction. `method` is empty if there was nothing to judge."""
    return {
        "statements_method": method or None,
        "statements_note": note or None,
        "statements": [
            {
                "text": statement.text,
                "fate": statement.fate,
                "closest": statement.closest or None,
                "dropped_at": statement.dropped_at_id,
                "file": statement.file,
                "line": statement.line,
                "context": statement.context or None,
                "rank": statement.rank,
                "restored": statement.is_restored,
            }
            for statement in statements
        ],
    }


def _judged_statements(compaction: AnalysedCompaction) -> Json:
    if (judgement := judgement_of(compaction)) is None:
        return statements_json("", "", [])
    return statements_json(judgement.method, judgement.note, listed(compaction, judgement))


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


def report(reviews: Iterable[Review], problems: Iterable[Problem], *, with_statements: bool = False) -> Json:
    statements = _judged_statements if with_statements else None
    ordered = sorted(reviews, key=_order)
    conversations = (
        conversation_json(
            c.id,
            c.steps[0].call.project,
            c.totals.calls,
            c.compactions,
            review.findings(),
            statements,
            title=c.title,
            user=c.overview.user,
        )
        for review in ordered
        for c in [review.conversation]
    )
    return report_json(sum((review.conversation.totals for review in ordered), Totals()), conversations, problems)


def _order(review: Review) -> tuple[object, ...]:
    first = review.conversation.steps[0]
    return first.call.started_at or NEVER, 0 if first.call.started_at else first.call.records[0], first.id
