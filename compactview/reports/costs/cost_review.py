"""The cost review: one file to print or send on, with secrets masked."""

from dataclasses import replace
from typing import Any

from compactview.analysis.secrets import mask
from compactview.reports.costs.breakdowns import Breakdown
from compactview.reports.costs.ledger import Ledger
from compactview.reports.costs.prices import list_source
from compactview.reports.costs.printed_charts import stacked_bars
from compactview.reports.costs.priorities import priorities
from compactview.reports.costs.spend import KINDS

TEMPLATE = "documents/cost_review.html"
LISTED = 10
# Beyond this many days the review goes by month.
MAX_DAYS = 62


def context(ledger: Ledger, tag_name: str = "") -> dict[str, Any]:
    selection = ledger.selection
    timeline = ledger.breakdown("day")
    days = [line.key for line in timeline if line.key]
    if days and (days[-1] - days[0]).days >= MAX_DAYS:
        timeline = ledger.breakdown("month")
    breakdowns = [ledger.breakdown(by, tag_name) for by in ("project", "user", "model", "tag", "conversation")]
    return {
        "ledger": ledger,
        "filters": {name: mask(value) for name, value in ledger.filters.items()},
        "samples": selection.projects().filter(synthetic=True, pk__in=selection.conversations().values("project")),
        "kinds": KINDS.values(),
        "chart": stacked_bars(timeline),
        "timeline": _section(timeline, len(timeline)),
        "sections": [_section(found, LISTED) for found in breakdowns if found.by != "tag" or found.tag_name],
        "balance": ledger.payoffs.lines,
        "priorities": priorities(selection),
        "list_source": list_source(),
    }


def _section(breakdown: Breakdown, count: int) -> dict[str, Any]:
    rows = [(replace(line, name=mask(line.name)), "") for line in breakdown.top(count)]
    return {"breakdown": breakdown, "rows": rows}
