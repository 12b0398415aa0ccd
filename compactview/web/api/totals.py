"""Totals under the pages' filters."""

from django.db.models import Count, Q, Sum

from compactview.analysis.totals import Totals
from compactview.reports import stored
from compactview.reports.selection import Selection
from compactview.store.models import Call, UsageIteration


def totals(selection: Selection) -> Totals:
    """A period, a model or a tag cuts through conversations, so it selects calls by their usage, as on the Costs page."""
    if not selection.cuts_conversations:
        return stored.totals(selection.conversations())
    calls = Call.objects.filter(pk__in=selection.iterations().values("call"), is_recorded=True)
    kinds = ("input", "output", "cache_read", "cache_write")
    tokens = UsageIteration.objects.filter(call__in=calls).aggregate(*(Sum(kind) for kind in kinds))
    unrecorded = selection.compactions().filter(paid_by__is_recorded=False, outcome="ok").exclude(kind="context-edit")
    sums = {
        **{kind: tokens[f"{kind}__sum"] for kind in kinds},
        **calls.aggregate(
            calls=Count("pk"),
            priced_cost=Sum("cost"),
            priced_top_level_cost=Sum("top_level_cost"),
            unpriced_calls=Count("pk", filter=Q(cost=None)),
            lower_bound_calls=Count("pk", filter=Q(lower_bound=True)),
        ),
        **unrecorded.aggregate(
            unrecorded_summaries=Count("pk"), estimate_low=Sum("estimate_low"), estimate_high=Sum("estimate_high")
        ),
    }
    return Totals(**{name: int(value or 0) for name, value in sums.items()})
