"""Builds the JSON report from the store, in the same form as `compactview check --json` builds it from files."""

from collections.abc import Iterator

from django.db.models import F, Prefetch, QuerySet

from compactview.analysis.report import conversation_json, report_json, statements_json
from compactview.history.records import Problem
from compactview.history.values import Json
from compactview.reports.costs.ledger import Ledger
from compactview.reports.selection import Selection
from compactview.store.models import Compaction, Conversation, Finding, ImportedFile


def in_report_order(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    """Sort the conversations oldest first, and prefetch what `as_json` reads."""
    return (
        conversations.order_by(F("started_at").asc(nulls_last=True), "sequence", "id")
        .select_related("project")
        .prefetch_related(
            Prefetch("compaction_set", Compaction.objects.order_by("number")),
            Prefetch("finding_set", Finding.objects.order_by("number")),
        )
    )


def as_json(found: Conversation, *, with_statements: bool = False) -> Json:
    statements = _stored_statements if with_statements else None
    return conversation_json(
        found.id,
        found.project.name,
        found.calls,
        found.compaction_set.all(),
        found.finding_set.all(),
        statements,
        title=found.title,
        user=found.user,
    )


def _stored_statements(compaction: Compaction) -> Json:
    return statements_json(compaction.statements_method, compaction.statements_note, compaction.statements.all())


def problems(files: QuerySet[ImportedFile]) -> Iterator[Problem]:
    """Yield the problems that were found when these files were imported."""
    for name, listed in files.order_by("pk").values_list("name", "problems").iterator():
        yield from (Problem(name, line, message) for line, message in listed)


def report(*, with_statements: bool = False) -> Json:
    """Return the report of everything in the store."""
    conversations = in_report_order(Conversation.objects.all())
    if with_statements:
        conversations = conversations.prefetch_related("compaction_set__statements")
    listed = (as_json(each, with_statements=with_statements) for each in conversations.iterator(chunk_size=500))
    return report_json(Ledger(Selection()).totals, listed, dict.fromkeys(problems(ImportedFile.objects.all())))
