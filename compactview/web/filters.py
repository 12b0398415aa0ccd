"""The filters that pages read from their URL."""

from dataclasses import fields
from datetime import date
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from django import forms
from django.core.exceptions import BadRequest
from django.core.paginator import Page, Paginator
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import HttpRequest

from compactview.analysis.compactions import KINDS
from compactview.analysis.findings import SEVERITIES
from compactview.reports.outcomes import OUTCOME_NAMES
from compactview.reports.periods import zone_named
from compactview.reports.selection import Selection

PAGE_SIZE = 50
MAX_CHOICES = 200
_PLAUSIBLE_DAY = [MinValueValidator(date(1970, 1, 2)), MaxValueValidator(date(2200, 1, 1))]


def _choice(label: str, choices: dict[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices={"": "All", **choices})


def _day(label: str) -> forms.DateField:
    return forms.DateField(
        label=label, required=False, validators=_PLAUSIBLE_DAY, widget=forms.DateInput({"type": "date"})
    )


class SelectionForm(forms.Form):
    # Any text is a valid project, user or model: an old link then finds nothing, instead of everything.
    project = forms.CharField(required=False, widget=forms.HiddenInput)
    user = forms.CharField(required=False, widget=forms.Select)
    model = forms.CharField(required=False, widget=forms.Select)
    since = _day("From")
    until = _day("To")
    zone = forms.CharField(label="Time zone", required=False, widget=forms.HiddenInput)
    tag = forms.CharField(required=False, widget=forms.HiddenInput)
    conversation = forms.CharField(required=False, widget=forms.HiddenInput)
    # These are set by a link, and shown only so that they can be taken off.
    removable = ("zone", "tag", "conversation")

    def clean_zone(self) -> ZoneInfo | None:
        try:
            return zone_named(self.cleaned_data["zone"]) if self.cleaned_data["zone"] else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    @property
    def selection(self) -> Selection:
        names = {field.name for field in fields(Selection)}
        return Selection(**{name: value for name, value in self.cleaned_data.items() if name in names and value})

    @property
    def is_narrowed(self) -> bool:
        return any(value for name, value in self.cleaned_data.items() if name not in ("project", "sort", "zone"))

    def with_choices(self) -> "SelectionForm":
        conversations = Selection(project=self.cleaned_data["project"]).conversations()
        for name in ("user", "model"):
            known = conversations.exclude(**{name: ""}).order_by(name).values_list(name, flat=True).distinct()
            values = dict.fromkeys(filter(None, [*known[:MAX_CHOICES], self.cleaned_data[name]]))
            self.fields[name].widget.choices = [("", "All"), *((value, value) for value in values)]
        return self


class ConversationFilters(SelectionForm):
    title = forms.CharField(label="Title or label", required=False, widget=forms.SearchInput)
    having = _choice("With", {"compactions": "Compactions", "findings": "Findings"})
    sort = forms.ChoiceField(
        required=False,
        choices={"": "Latest", "cost": "Cost", "calls": "Calls", "compactions": "Compactions", "findings": "Findings"},
    )
    field_order = ["title"]


class CompactionFilters(SelectionForm):
    kind = _choice("Kind", {kind: kind for kind in KINDS})
    outcome = _choice("Outcome", OUTCOME_NAMES)
    stop_reason = forms.CharField(required=False, widget=forms.Select)
    field_order = ["kind", "outcome", "stop_reason"]


class FindingFilters(SelectionForm):
    severity = _choice("Severity", {severity: severity for severity in SEVERITIES})
    field_order = ["severity"]


Filters = TypeVar("Filters", bound=forms.Form)


def filters(request: HttpRequest, form_class: type[Filters]) -> Filters:
    form = form_class(request.GET, label_suffix="")
    if not form.is_valid():
        raise BadRequest(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    return form


def page_of(request: HttpRequest, listed: Any, size: int = PAGE_SIZE) -> "Page[Any]":
    return Paginator(listed, size).get_page(request.GET.get("page"))
