"""The operation that returns the report, one page of conversations at a time."""

from itertools import islice

from django.http import HttpRequest
from ninja import Router

from compactview.analysis.report import report_json
from compactview.history.values import Json
from compactview.reports import json_report
from compactview.reports.costs.ledger import Ledger
from compactview.web.api.paging import next_page, numbered_page
from compactview.web.filters import PAGE_SIZE, SelectionForm, filters

LISTED_PROBLEMS = 1000

router = Router()


@router.get("report")
def report(request: HttpRequest, page: int = 1) -> Json:
    """The totals under the filters, and one page of the conversations that they select."""
    selection = filters(request, SelectionForm).selection
    # Check this first: if nothing is pending now, the figures below include every call that was acknowledged.
    analysing = selection.waiting().exists()
    shown = numbered_page(json_report.in_report_order(selection.conversations()), page, PAGE_SIZE)
    problems = dict.fromkeys(islice(json_report.problems(selection.files()), LISTED_PROBLEMS))
    return report_json(Ledger(selection).totals, map(json_report.as_json, shown), problems) | {
        "conversation_count": shown.paginator.count,
        "next_page": next_page(shown),
        "analysing": analysing,
    }
