"""The Resume page, which builds the request that continues a conversation with what was lost put back."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from compactview.history.text import clean, one_line
from compactview.repair.resume import DEFAULT_MESSAGE, CannotResume, LostItem, Resumption
from compactview.reports.conversations.attachments import is_picture
from compactview.reports.repair.resume import resumption
from compactview.store.models import Conversation
from compactview.web import downloads
from compactview.web.filters import page_of
from compactview.web.lookups import find_conversation
from compactview.web.views.repair import replays

# In the order in which the page lists them.
KINDS = {
    "system-message": "System message",
    "statement": "The user said",
    "image": "Image",
    "document": "Document",
    "upload": "Upload",
}


@require_safe
def resume(request: HttpRequest, id: str) -> HttpResponse:
    found = find_conversation(id)
    if replays.is_put_off(request, found):
        return render(request, "repair/resume.html", {"conversation": found, "is_replaying": True})
    try:
        resumed = resumption(found, request.GET.get("after", ""))
    except CannotResume as reason:
        return _refusal(request, found, reason, status=200)
    chosen = _chosen(request, resumed)
    page = page_of(request, sorted(resumed.lost, key=lambda lost: list(KINDS).index(lost.kind)))
    context = {
        "conversation": found,
        "resumed": resumed,
        "notes": list(map(clean, resumed.notes)),
        "model": one_line(resumed.parameters["model"]),
        "compaction": resumed.compaction,
        "summary": one_line(resumed.summary.message.text, 320) if resumed.summary else "",
        "page": page,
        "rows": [_row(lost, resumed) | {"chosen": lost.id in chosen} for lost in page],
        "chosen_elsewhere": " ".join(sorted(chosen - {lost.id for lost in page})),
        "default_message": DEFAULT_MESSAGE,
        # List the flags that restoring everything needs, so that they suffice for any choice.
        "betas": resumed.request(restore={lost.id for lost in resumed.lost}).betas,
    }
    return render(request, "repair/resume.html", context)


@require_safe
def download(request: HttpRequest, id: str) -> HttpResponse:
    found = find_conversation(id)
    try:
        resumed = resumption(found, request.GET.get("after", ""))
    except CannotResume as reason:
        return _refusal(request, found, reason, status=409)
    message = request.GET.get("message", "").replace("\r\n", "\n")
    built = resumed.request(message, _chosen(request, resumed), user_words="user_words" in request.GET)
    return downloads.api_request(built, f"resume-{found.id}.json")


def _refusal(request: HttpRequest, found: Conversation, reason: CannotResume, status: int) -> HttpResponse:
    return render(request, "repair/resume.html", {"conversation": found, "reason": str(reason)}, status=status)


def _chosen(request: HttpRequest, resumed: Resumption) -> frozenset[str]:
    """Return the ids of the lost items to restore.

    The form always sends `restore`, even if it is empty, so that unticking everything differs from a first visit.
    """
    if "restore" not in request.GET:
        return resumed.restated
    return frozenset(" ".join(request.GET.getlist("restore")).split()) & {lost.id for lost in resumed.lost}


def _row(lost: LostItem, resumed: Resumption) -> dict[str, Any]:
    entry = lost.entry
    step = resumed.timeline.step_of(entry)
    place = [step.id, step.entries.index(entry)]
    pictured = lost.item is not None and is_picture(entry.items[lost.item])
    return {
        "id": lost.id,
        "kind": KINDS[lost.kind],
        "label": one_line(lost.label, 500),
        "position": entry.origin,
        "url": reverse("message", args=place),
        "picture": reverse("item", args=[*place, lost.item]) if pictured else "",
    }
