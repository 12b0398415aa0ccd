"""What a team's own first and later summaries lost, which is the price of compacting more often."""

from django.db.models import Count, Exists, F, OuterRef, Q, Sum

from compactview.history.text import counted
from compactview.reports.selection import Selection
from compactview.store.models import Compaction


def describe_losses(selection: Selection) -> str:
    summaries = ~Q(kind="context-edit") & Q(outcome="ok", call__agent="")
    earlier = Compaction.objects.filter(summaries, conversation=OuterRef("conversation"), number__lt=OuterRef("number"))
    # A statement that an earlier summary had already lost was not this one's to keep.
    at_stake = F("statements_kept") + F("statements_quoted") + F("statements_reworded") + F("statements_dropped")
    rows = (
        selection.compactions()
        .filter(summaries)
        .values(is_later=Exists(earlier))
        .annotate(all=Count("pk"), judged=Count(at_stake), dropped=Sum("statements_dropped"), said=Sum(at_stake))
    )
    by_order = {row["is_later"]: row for row in rows}
    first, later = by_order.get(False), by_order.get(True)
    if later is None:
        return "Nothing here has been compacted twice yet, so what a second summary would lose is unknown."
    if not later["said"]:
        return "No second summary here has been checked against what users said, so what they lose is unknown."
    unjudged = later["all"] - later["judged"]
    text = (
        f"By an automatic check, your {counted(later['judged'], 'second or later compaction')} left out "
        f"{later['dropped'] / later['said']:.0%} of what users had said "
        f"({later['dropped']:,} of {counted(later['said'], 'statement')})"
    )
    if first and first["said"]:
        text += f", against {first['dropped'] / first['said']:.0%} for first ones"
    return f"{text}." + (f" {unjudged:,} more could not be checked." if unjudged else "")
