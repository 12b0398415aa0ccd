"""The forms that read a page's filters from its query string."""

from dataclasses import replace
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from django import forms
from django.core.exceptions import BadRequest
from django.core.paginator import Page, Paginator
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import QuerySet
from django.http import HttpRequest

from compactview.analysis.compactions.compaction import KINDS
from compactview.analysis.findings.definitions import SEVERITIES
from compactview.history.annotations import STATUS_NAMES
from compactview.reports.compactions.outcomes import OUTCOME_NAMES
from compactview.reports.dimensions import FILTERS
from compactview.reports.periods import FIRST_DAY, LAST_DAY, zone_named
from compactview.reports.selection import Selection
from compactview.store.models import Compaction
from compactview.store.models.triage import FindingQuerySet
from compactview.web.access.permissions import permitted

PAGE_SIZE = 50
MAX_CHOICES = 200
STATUS_FILTERS = {"" if status == "open" else status: name for status, name in STATUS_NAMES.items()} | {"all": "All"}
_MENUS = {name: dimension.field for name, dimension in FILTERS.items() if dimension.control == "menu"}
_PLAUSIBLE_DAY = [MinValueValidator(FIRST_DAY), MaxValueValidator(LAST_DAY)]


def _choice(label: str, choices: dict[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices={"": "All", **choices})


def _day(label: str) -> forms.DateField:
    # A year is 0002, 0020 and 0202 on the way to 2026. The bounds keep the browser from sending those.
    widget = forms.DateInput({"type": "date", "min": FIRST_DAY.isoformat(), "max": LAST_DAY.isoformat()})
    return forms.DateField(label=label, required=False, validators=_PLAUSIBLE_DAY, widget=widget)


class SelectionForm(forms.Form):
    """The filters that all lists share: the period, and one for each filter in `reports.dimensions`."""

    since = _day("From")
    until = _day("To")
    zone = forms.CharField(label="Time zone", required=False, widget=forms.HiddenInput)
    # These filters are set by following a link. The page shows them only so that they can be removed.
    removable = ("zone", *(name for name, dimension in FILTERS.items() if dimension.control == "chip"))
    # These fields change how the results are shown, and not which results there are.
    presentation: tuple[str, ...] = ("sort", "zone")
    # All that the viewer may see, which the filters can only narrow.
    permitted: Selection

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Accept any text, so that a link to a value that no longer exists finds nothing instead of everything.
        dimensions: dict[str, forms.Field] = {
            name: forms.CharField(required=False, widget=forms.Select if name in _MENUS else forms.HiddenInput)
            for name in FILTERS
        }
        self.fields = dimensions | self.fields
        self.order_fields(self.field_order)

    def clean_zone(self) -> ZoneInfo | None:
        try:
            return zone_named(self.cleaned_data["zone"]) if self.cleaned_data["zone"] else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    @property
    def selection(self) -> Selection:
        names = (*FILTERS, "since", "until", "zone")
        given = {name: value for name, value in self.cleaned_data.items() if name in names and value}
        return self.permitted.narrowed(**given)

    @property
    def whole_project(self) -> Selection:
        """The selection of the chosen project, without any of the other filters."""
        return replace(self.permitted, project=self.cleaned_data["project"])

    @property
    def is_narrowed(self) -> bool:
        return any(value for name, value in self.cleaned_data.items() if name not in ("project", *self.presentation))

    @property
    def ends_before_it_begins(self) -> bool:
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        return bool(since and until and since > until)

    def with_choices(self) -> "SelectionForm":
        """Fill the menus with the values that occur in the project, and return the form."""
        conversations = self.whole_project.conversations()
        for name, field in _MENUS.items():
            known = conversations.exclude(**{field: ""}).order_by(field).values_list(field, flat=True).distinct()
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
    file = forms.CharField(label="Read from", required=False, strip=False, widget=forms.HiddenInput)
    removable = (*SelectionForm.removable, "file")
    field_order = ["title"]


class CompactionFilters(SelectionForm):
    kind = _choice("Kind", {kind: kind for kind in KINDS})
    outcome = _choice("Outcome", OUTCOME_NAMES)
    stop_reason = forms.CharField(required=False, widget=forms.Select)
    field_order = ["kind", "outcome", "stop_reason"]

    def compactions(self) -> QuerySet[Compaction]:
        wanted = {name: value for name in ("kind", "outcome", "stop_reason") if (value := self.cleaned_data[name])}
        return self.selection.compactions().filter(**wanted)


class FindingFilters(SelectionForm):
    severity = _choice("Severity", {severity: severity for severity in SEVERITIES})
    status = forms.ChoiceField(required=False, choices=STATUS_FILTERS, widget=forms.HiddenInput)
    field_order = ["severity"]

    def of_any_status(self) -> FindingQuerySet:
        found = self.selection.findings()
        return found.filter(severity=self.cleaned_data["severity"]) if self.cleaned_data["severity"] else found

    def findings(self) -> FindingQuerySet:
        found, status = self.of_any_status(), self.cleaned_data["status"]
        return found if status == "all" else found.having(status) if status else found.open()


Form = TypeVar("Form", bound=forms.Form)


def filters(request: HttpRequest, form_class: type[Form]) -> Form:
    """Return the validated form for the request's query string, limited to what the viewer may see."""
    form = form_class(request.GET, label_suffix="")
    if isinstance(form, SelectionForm):
        form.permitted = permitted(request)
    return validated(form)


def validated(form: Form) -> Form:
    """Return the form, or answer 400 if it is invalid. Use this for input that our own pages never get wrong."""
    if not form.is_valid():
        raise BadRequest(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    return form


def page_of(request: HttpRequest, listed: Any, size: int = PAGE_SIZE) -> "Page[Any]":
    return Paginator(listed, size).get_page(request.GET.get("page"))
