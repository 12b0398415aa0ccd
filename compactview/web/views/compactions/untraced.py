"""The list of things that a compaction replaced and that its summary does not mention."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from compactview.reports.compactions.untraced import Listing, untraced
from compactview.store.models import Compaction
from compactview.web.filters import page_of

SHORT_LIST = 10


def _listing(id: str) -> tuple[Compaction, Listing]:
    swapped = Compaction.objects.filter(swapped=True).select_related("conversation__project", "call", "next_call")
    found = get_object_or_404(swapped, pk=id)
    return found, untraced(found)


@require_safe
def short_list(request: HttpRequest, id: str) -> HttpResponse:
    found, listing = _listing(id)
    context = {"compaction": found, "listing": listing, "items": listing.described(listing.ranked[:SHORT_LIST])}
    return render(request, "compactions/partials/untraced.html", context)


@require_safe
def whole_list(request: HttpRequest, id: str) -> HttpResponse:
    found, listing = _listing(id)
    page = page_of(request, listing.ranked)
    context = {"compaction": found, "listing": listing, "items": listing.described(page), "page": page}
    return render(request, "compactions/untraced.html", context | {"conversation": found.conversation})
