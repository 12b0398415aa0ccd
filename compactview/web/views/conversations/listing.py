"""The list of conversations."""

from django.db.models import Count, F, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.reports.imported_files import read_from
from compactview.store.models import Call, Finding
from compactview.web.filters import ConversationFilters, filters, page_of

ORDERS: dict[str, tuple[str, ...]] = {
    "": (),
    "cost": ("-priced_cost",),
    "calls": ("-calls",),
    "compactions": ("-compaction_count",),
    "findings": ("-errors", "-warnings"),
}


@require_safe
def conversations(request: HttpRequest) -> HttpResponse:
    form = filters(request, ConversationFilters)
    found = form.selection.conversations().annotate(errors=_findings("error"), warnings=_findings("warning"))
    if title := form.cleaned_data["title"]:
        found = found.filter(Q(title__icontains=title) | Q(label__icontains=title) | Q(sessions__icontains=title))
    if file := form.cleaned_data["file"]:
        found = found.filter(pk__in=Call.objects.filter(read_from(file)).values("conversation"))
    if form.cleaned_data["having"] == "compactions":
        found = found.filter(compaction_count__gt=0)
    elif form.cleaned_data["having"] == "findings":
        found = found.filter(pk__in=Finding.objects.open().exclude(severity="info").values("conversation"))
    order = ORDERS[form.cleaned_data["sort"]]
    found = found.order_by(*order, F("last_call_at").desc(nulls_last=True), "-sequence", "id")
    page = page_of(request, found.select_related("project"))
    return render(request, "conversations/listing.html", {"form": form.with_choices(), "page": page})


def _findings(severity: str) -> Coalesce:
    own = Finding.objects.open().filter(conversation=OuterRef("pk"), severity=severity).values("conversation")
    return Coalesce(Subquery(own.annotate(count=Count("pk")).values("count")), 0)
