"""The Message page, the message's raw JSON, and the files in it."""

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.history.content import Item
from compactview.history.values import as_text
from compactview.reports.conversations.attachments import as_file
from compactview.store.models import Call, Entry
from compactview.web import downloads
from compactview.web.display.messages import DisplayedMessage, load_for_display
from compactview.web.display.transcript import address_in_transcript
from compactview.web.lookups import find_entry
from compactview.web.middleware.htmx import is_fragment

_RESULTS_SEARCHED = 30
_CALLS_SEARCHED = 10


def _load_message(call: str, index: int) -> DisplayedMessage:
    entry = find_entry(call, index)
    return load_for_display(entry.conversation, [entry], whole=True)[entry.position]


@require_safe
def message(request: HttpRequest, call: str, index: int) -> HttpResponse:
    displayed = _load_message(call, index)
    if is_fragment(request):
        return render(
            request,
            "conversations/partials/message_body.html",
            {"displayed": displayed, "with_links": "links" in request.GET},
        )
    entry = displayed.entry
    attempts = entry.conversation.compaction_set.filter(outcome="ok", position__gt=entry.position).order_by("number")
    context = {
        "displayed": displayed,
        "conversation": entry.conversation,
        "in_transcript": address_in_transcript(entry),
        "summary_of": entry.conversation.compaction_set.filter(block=entry.origin).order_by("number").first(),
        "first_call": _first_call(entry),
        "replaced_by": next((attempt for attempt in attempts if entry.position in attempt.replaced), None),
    }
    return render(request, "conversations/message.html", context)


def _first_call(entry: Entry) -> Call | None:
    """Return the call that wrote or first sent it. That is not its own if a client's compaction brought it."""
    calls = entry.conversation.call_set.filter(agent=entry.agent, is_recorded=True, step__gte=entry.call.step)
    nearby = calls.order_by("step")[:_CALLS_SEARCHED]
    return next((call for call in nearby if entry.position in call.reply or entry.position in call.sent), None)


@require_safe
def raw(request: HttpRequest, call: str, index: int) -> JsonResponse:
    return JsonResponse(_load_message(call, index).message.body, json_dumps_params={"indent": 2})


def _with_result(displayed: DisplayedMessage, item: Item) -> Item:
    """For a web page that a tool fetched, return the item with the tool's result, which holds the page's text."""
    if item.block.get("type") != "tool_use":
        return item
    entry = displayed.entry
    later = entry.conversation.entry_set.filter(voice="tool", position__gt=entry.position).order_by("position")
    results = (
        other.message.tool_results for other in load_for_display(entry.conversation, later[:_RESULTS_SEARCHED]).values()
    )
    tool = as_text(item.block.get("id"))
    return item._replace(block=next((found[tool] for found in results if tool in found), item.block))


@require_safe
def item(request: HttpRequest, call: str, index: int, item: int) -> HttpResponse:
    displayed = _load_message(call, index)
    if item >= len(displayed.items):
        raise Http404
    file = as_file(_with_result(displayed, displayed.items[item]))
    saved = "download" in request.GET or file.media_type in ("application/octet-stream", "application/pdf")
    name = f"{displayed.items[item].kind}-{displayed.entry.position}-{item + 1}{file.extension}"
    return downloads.file(file.data, file.media_type, name, saved=saved)
