"""Builds the JSON report from the store, in the same form as `compactview check --json` builds it from files."""

from collections.abc import Iterator

from django.db.models import Count, F, Prefetch, Q, QuerySet, Sum

from compactview.analysis.costs.totals import Totals
from compactview.analysis.report import conversation_json, report_json
from compactview.history.records import Problem
from compactview.history.values import Json
from compactview.reports.selection import Selection
from compactview.store.models import Call, Compaction, Conversation, Finding, ImportedFile, UsageIteration
from compactview.store.models.derived import TOTALS


def totals(conversations: QuerySet[Conversation]) -> Totals:
    sums = conversations.aggregate(**{f"all_{name}": Sum(name, default=0) for name in TOTALS})
    return Totals(*map(int, sums.values()))


def selected_totals(selection: Selection) -> Totals:
    """A period, a model or a tag cuts through conversations, so it selects single calls, by their usage."""
    if not selection.cuts_conversations:
        return totals(selection.conversations())
    without_usage = Q(pk__in=selection.calls_without_usage())
    calls = Call.objects.filter(Q(pk__in=selection.iterations().values("call")) | without_usage, is_recorded=True)
    kinds = ("input", "output", "cache_read", "cache_write")
    tokens = UsageIteration.objects.filter(call__in=calls).aggregate(*(Sum(kind) for kind in kinds))
    unrecorded = selection.compactions().filter(paid_by__is_recorded=False, outcome="ok").exclude(kind="context-edit")
    sums = {
        **{kind: tokens[f"{kind}__sum"] for kind in kinds},
        **calls.aggregate(
            calls=Count("pk"),
            priced_cost=Sum("cost"),
            priced_top_level_cost=Sum("top_level_cost"),
            unpriced_calls=Count("pk", filter=Q(cost=None) & ~without_usage),
            calls_without_usage=Count("pk", filter=without_usage),
            lower_bound_calls=Count("pk", filter=Q(lower_bound=True)),
        ),
        **unrecorded.aggregate(
            unrecorded_summaries=Count("pk"), estimate_low=Sum("estimate_low"), estimate_high=Sum("estimate_high")
        ),
    }
    return Totals(**{name: int(value or 0) for name, value in sums.items()})


def in_report_order(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    return (
        conversations.order_by(F("started_at").asc(nulls_last=True), "sequence", "id")
        .select_related("project")
        .prefetch_related(
            Prefetch("compaction_set", Compaction.objects.order_by("number")),
            Prefetch("finding_set", Finding.objects.order_by("number")),
        )
    )


def as_json(found: Conversation) -> Json:
    return conversation_json(
        found.id, found.project.name, found.calls, found.compaction_set.all(), found.finding_set.all()
    )


def problems(files: QuerySet[ImportedFile]) -> Iterator[Problem]:
    for name, listed in files.order_by("pk").values_list("name", "problems").iterator():
        yield from (Problem(name, line, message) for line, message in listed)


def report() -> Json:
    conversations = Conversation.objects.all()
    listed = map(as_json, in_report_order(conversations).iterator(chunk_size=500))
    return report_json(totals(conversations), listed, dict.fromkeys(problems(ImportedFile.objects.all())))
