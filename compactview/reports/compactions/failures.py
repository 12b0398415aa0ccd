"""Sorts failed compactions by why they failed, so that each has exactly one reason."""

from typing import NamedTuple

from django.db.models import Case, Count, F, Q, QuerySet, TextField, Value, When

from compactview.analysis.compactions.stop_reasons import NULL_BLOCK, STOP_REASONS, UNFAMILIAR, Explanation
from compactview.store.models import Compaction

FAILED = Q(outcome__in=["no-summary", "rejected"])
FAILURE_REASONS = STOP_REASONS | {
    "null-block": NULL_BLOCK,
    "client": Explanation(
        "the client reported that its own compaction failed", "Each attempt's page quotes the client and gives a fix."
    ),
    "rejected": Explanation(
        "the request ended in an error", "Each attempt's page quotes the error and gives the fix for it."
    ),
    "other": UNFAMILIAR,
}
# A key of FAILURE_REASONS, or empty for a compaction that did not fail.
FAILURE_REASON = Case(
    When(~FAILED, then=Value("")),
    When(outcome="rejected", then=Value("rejected")),
    When(kind="client", then=Value("client")),
    # After a null block the model goes on to reply, so most stop reasons describe that reply and not the summary.
    When(Q(kind="threshold") & ~Q(stop_reason__in=["refusal", "tool_use"]), then=Value("null-block")),
    When(stop_reason__in=list(STOP_REASONS), then=F("stop_reason")),
    default=Value("other"),
    output_field=TextField(),
)


class Failures(NamedTuple):
    reason: str
    explanation: Explanation
    attempts: int


def failures_by_reason(compactions: QuerySet[Compaction]) -> list[Failures]:
    """Return the reasons that occur among these compactions, the most frequent first."""
    failed = compactions.filter(FAILED).annotate(reason=FAILURE_REASON).values_list("reason")
    counted = failed.annotate(attempts=Count("pk")).order_by("-attempts", "reason")
    return [Failures(reason, FAILURE_REASONS[reason], attempts) for reason, attempts in counted]
