"""The report, a page of conversations at a time."""

from itertools import islice

from django.core.paginator import Paginator
from django.http import HttpRequest
from ninja import Router
from ninja.errors import HttpError

from compactview.analysis.report import report_json
from compactview.history.values import Json
from compactview.reports import stored
from compactview.store import pending
from compactview.web.api.totals import totals
from compactview.web.filters import PAGE_SIZE, SelectionForm, filters

LISTED_PROBLEMS = 1000

router = Router()


@router.get("report")
def report(request: HttpRequest, page: int = 1) -> Json:
    """The totals under the filters, and one page of the conversations that they select."""
    selection = filters(request, SelectionForm).selection
    # Asked first: if nothing is pending now, all that was acknowledged is in the figures.
    analysing = pending.stale().filter(project__in=selection.projects()).exists()
    pages = Paginator(stored.in_report_order(selection.conversations()), PAGE_SIZE)
    if page not in pages.page_range:
        raise HttpError(404, f"There is no page {page}. The last is {pages.num_pages}.")
    shown = pages.page(page)
    problems = dict.fromkeys(islice(stored.problems(selection.files()), LISTED_PROBLEMS))
    return report_json(totals(selection), map(stored.as_json, shown), problems) | {
        "conversation_count": pages.count,
        "next_page": shown.next_page_number() if shown.has_next() else None,
        "analysing": analysing,
    }
