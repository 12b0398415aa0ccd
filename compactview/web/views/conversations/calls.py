"""The Call page and the parameters of its request."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from compactview.reports.compactions.comparison import Fate, Marked
from compactview.reports.conversations.originals import entries_at, recorded_call
from compactview.store.models import Call
from compactview.store.models.triage import WORST_FIRST_IN_ORDER
from compactview.web.display import folding
from compactview.web.display.evidence import with_evidence
from compactview.web.display.markup import pretty_json
from compactview.web.display.messages import load_for_display
from compactview.web.filters import page_of
from compactview.web.middleware.htmx import is_fragment


def _find(id: str) -> Call:
    return get_object_or_404(Call.objects.select_related("conversation__project"), pk=id)


@require_safe
def call(request: HttpRequest, id: str) -> HttpResponse:
    """Show the messages that the model saw in this call, and its reply."""
    found = _find(id)
    conversation = found.conversation
    if not found.is_recorded:
        return redirect(found.compactions.first() or conversation)
    page = page_of(request, list(found.seen), 100)
    entries = entries_at(conversation, page, found.reply)
    fates = {position: Fate.CLEARED if position in found.cleared else Fate.UNCHANGED for position in page}
    lines = [folding.Line(Marked(entries[position], fates[position])) for position in page if position in entries]
    folding.load_line_texts(conversation, lines)
    neighbours = conversation.call_set.filter(is_recorded=True, number__in=[found.number - 1, found.number + 1])
    findings = found.finding_set.with_status().order_by(*WORST_FIRST_IN_ORDER)
    context = {
        "call": found,
        "conversation": conversation,
        "page": page,
        "lines": lines,
        "unseen": len(found.sent) - len(found.seen),
        "reply": load_for_display(conversation, (entries[p] for p in found.reply if p in entries)).values(),
        "iterations": found.iterations.order_by("index"),
        "compactions": found.compactions.order_by("number"),
        "findings": with_evidence(conversation, list(findings)),
        **{"previous" if other.number < found.number else "next": other for other in neighbours},
    }
    return render(request, "conversations/call.html", context)


@require_safe
def parameters(request: HttpRequest, id: str) -> HttpResponse:
    found = _find(id)
    recorded = recorded_call(found)
    parts = recorded and {
        "Parameters": recorded.parameters,
        "Beta flags": "unknown" if recorded.betas is None else list(recorded.betas),
        "Response, without its content": recorded.response,
        "System prompt and tools": recorded.preamble and recorded.preamble.body,
        "Tags": recorded.tags,
    }
    shown = {name: pretty_json(value) for name, value in (parts or {}).items() if value not in (None, {})}
    context = {"call": found, "conversation": found.conversation, "parts": shown}
    return render(
        request,
        "conversations/partials/parameters.html" if is_fragment(request) else "conversations/parameters.html",
        context,
    )
