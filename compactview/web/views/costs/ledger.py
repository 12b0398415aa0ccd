"""The ledger, its exports and the cost review."""

from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from compactview.analysis.costs.cache_breaks import BREAK_REASONS
from compactview.reports import charts
from compactview.reports.costs import cost_review, ledger_exports
from compactview.reports.costs.actions.ranking import is_quick
from compactview.reports.costs.breakdowns import Line
from compactview.reports.costs.cause_names import CAUSE_NAMES
from compactview.reports.costs.ledger import Ledger
from compactview.reports.costs.spend import DEFAULT_SPLIT, KINDS, SPLITS, sums_by_day
from compactview.reports.dimensions import DIMENSIONS, VIEWS
from compactview.reports.periods import Period, zone_names
from compactview.web import downloads
from compactview.web.filters import SelectionForm, filters, page_of
from compactview.web.navigation import link

OFFERED_MONTHS = 13
CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json"}


class ZoneSelect(forms.Widget):
    """A menu of time zones. Django's `Select` renders two templates for each of some 600, which slows the page."""

    def render(self, name: str, value: Any, *_: Any, **__: Any) -> SafeString:
        return format_html('<select name="{}"><option value="">Your own</option>{}</select>', name, _zones(value))


@lru_cache(8)
def _zones(chosen: str | None) -> SafeString:
    return format_html_join("", "<option{}>{}</option>", ((" selected" * (z == chosen), z) for z in zone_names()))


class LedgerFilters(SelectionForm):
    zone = forms.CharField(label="Time zone", required=False, widget=ZoneSelect)
    by = forms.ChoiceField(required=False, choices={name: name for name in VIEWS}, widget=forms.HiddenInput)
    tag_name = forms.CharField(required=False, widget=forms.HiddenInput)
    split = forms.ChoiceField(required=False, choices={name: name for name in SPLITS}, widget=forms.HiddenInput)
    cause = forms.ChoiceField(required=False, choices={name: name for name in CAUSE_NAMES}, widget=forms.HiddenInput)
    removable = (*SelectionForm.removable, "cause")
    presentation = (*SelectionForm.presentation, "by", "tag_name", "split")

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.selection, self.cleaned_data["cause"])

    @property
    def view(self) -> str:
        return str(self.cleaned_data["by"] or self.ledger.default_view)

    @property
    def split_name(self) -> str:
        return str(self.cleaned_data["split"] or DEFAULT_SPLIT)

    def link(self, **changes: object) -> str:
        return link("costs", **self.cleaned_data | changes)


@require_safe
def costs(request: HttpRequest) -> HttpResponse:
    form = filters(request, LedgerFilters)
    ledger = form.ledger
    months = ledger.latest_months(OFFERED_MONTHS)[::-1]
    context: dict[str, Any] = {
        "form": form.with_choices(),
        "ledger": ledger,
        "months": [(month, form.link(**month._asdict())) for month in months],
        "views": VIEWS,
        "splits": SPLITS,
        "chosen_split": form.split_name,
        "split": SPLITS[form.split_name],
        "parts": ledger.parts(SPLITS[form.split_name]),
        "kinds": KINDS.values() if form.split_name == "kind" else (),
        "cause": CAUSE_NAMES.get(ledger.cause),
        "loads_actions": is_quick(ledger),
    }
    chosen = ledger.selection.conversations().first() if ledger.selection.conversation else None
    if chosen and ledger.selection.may_read(chosen.project_id):
        context["conversation"] = chosen
    if form.view == "iteration":
        # A join would fetch the call of every row before the sort, and not only those of the page.
        page = page_of(request, ledger.iterations().prefetch_related("call", "conversation"))
        context["rows"] = [
            (
                row,
                ledger.selection.may_read(row.conversation.project_id),
                ledger.cause and getattr(row.causes, ledger.cause),
                BREAK_REASONS.get(row.break_reason),
            )
            for row in page
        ]
    else:
        context["breakdown"] = ledger.breakdown(form.view, form.cleaned_data["tag_name"])
        page = page_of(request, context["breakdown"])
        context["rows"] = _linked(page, form)
    return render(request, "costs/ledger.html", context | {"page": page})


@require_safe
def chart(request: HttpRequest) -> JsonResponse:
    form = filters(request, LedgerFilters)
    names = SPLITS[form.split_name].parts
    figure = charts.spend_by_day(
        sums_by_day(form.selection, tuple(names)),
        names,
        lambda day, _: form.link(since=day, until=day, by=None),
        recent="recent" in request.GET,
    )
    for bar in figure["data"]:
        # The table of causes is the legend. A second one would take half of the chart.
        bar["showlegend"] = form.split_name != "cause"
    return JsonResponse(figure)


@require_safe
def export(request: HttpRequest, format: str) -> StreamingHttpResponse:
    form = filters(request, LedgerFilters)
    ledger = form.ledger
    origin = request.build_absolute_uri("/").removesuffix("/")
    pieces = ledger_exports.FORMATS[format](ledger, form.view, form.cleaned_data["tag_name"], origin)
    return downloads.streamed(request, pieces, CONTENT_TYPES[format], f"costs-{ledger.slug}-by-{form.view}.{format}")


@require_safe
def review(request: HttpRequest) -> HttpResponse:
    form = filters(request, LedgerFilters)
    ledger = form.ledger
    context = cost_review.context(ledger, form.cleaned_data["tag_name"])
    return downloads.document(request, cost_review.TEMPLATE, context, f"cost-review-{ledger.slug}.html")


def _linked(lines: Iterable[Line], form: LedgerFilters) -> list[tuple[Line, str]]:
    """Pair each line with a link to the ledger of only that line, or with "" if no filter can select it."""
    return [
        (line, form.link(**wanted, by=DIMENSIONS[form.view].drills_into) if (wanted := _filter_for(line, form)) else "")
        for line in lines
    ]


def _filter_for(line: Line, form: LedgerFilters) -> dict[str, Any]:
    selection = form.selection
    if not line.key or (form.view == "tag" and selection.filters["tag"]):
        return {}
    if not isinstance(line.key, date):
        return {form.view: line.key}
    since, until = Period.month_of(line.key) if form.view == "month" else (line.key, line.key)
    return {"since": max(since, selection.since or since), "until": min(until, selection.until or until)}
