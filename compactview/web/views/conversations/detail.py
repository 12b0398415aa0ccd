"""One conversation: its messages, its chart and its deletion."""

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_http_methods, require_safe

from compactview.reports.conversations.agents import agents_of
from compactview.reports.conversations.chart import context_per_call
from compactview.reports.conversations.transcript import rows_of
from compactview.reports.costs.carrying import dearest
from compactview.store.models import Conversation, Entry
from compactview.store.models.triage import WORST_FIRST
from compactview.store.purge.deleting import delete_conversation
from compactview.web.access.permissions import permitted
from compactview.web.access.viewers import viewer
from compactview.web.display.transcript import ROWS_PER_PAGE, displayed_rows, outline
from compactview.web.filters import page_of
from compactview.web.lookups import find_conversation
from compactview.web.middleware.htmx import is_fragment

LISTED_FINDINGS = 12


@require_safe
def conversation(request: HttpRequest, id: str) -> HttpResponse:
    """`message` chooses the page that holds a position and unfolds it. Each `open` unfolds one more."""
    found = find_conversation(id)
    if found.id != id:
        return redirect(found.get_absolute_url() + (f"?{request.GET.urlencode()}" if request.GET else ""))
    agents, wanted = agents_of(found), _wanted_entry(request, found)
    agent = _agent(request, found, wanted)
    if wanted and request.GET.get("agent", "") != agent:
        # The page's own links name the agent, and drop the message.
        query = request.GET.copy()
        query["agent"] = agent
        return redirect(f"{request.path}?{query.urlencode()}")
    rows = rows_of(found, agent, agents)
    opened = _positions(request, "open") + ([wanted.position] if wanted else [])
    if is_fragment(request) and "open" in request.GET:
        runs = displayed_rows(found, agent, [row for row in rows if any(map(row.holds, opened))][:1], opened)
        return render(request, "conversations/partials/messages.html", {"each": next(iter(runs), None)})
    page = page_of(request, rows, ROWS_PER_PAGE)
    if wanted:
        index = next(index for index, row in enumerate(rows) if row.holds(wanted.position))
        page = page.paginator.page(index // ROWS_PER_PAGE + 1)
    started_by = next((each.started_by for each in agents if each.name == agent), "")
    findings, compactions = found.finding_set.all(), found.compaction_set.defer("files").order_by("number")
    context = {
        "conversation": found,
        "agents": agents if len(agents) > 1 else [],
        "agent": agent,
        "starter": started_by and found.entry_set.filter(call=started_by, is_reply=True).select_related("call").first(),
        "page": page,
        "rows": displayed_rows(found, agent, list(page), opened),
        "outline": outline(found, rows, page.number),
        "dearest": dearest(permitted(request).narrowed(conversation=found.id)),
        "findings": findings.with_note().open_first(*WORST_FIRST)[:LISTED_FINDINGS],
        "open_count": findings.open().count(),
        "finding_count": findings.count(),
        "context_edit_count": compactions.filter(kind="context-edit").count(),
        "compactions": compactions.annotate(is_lower_bound=F("paid_by__lower_bound")),
    }
    return render(request, "conversations/detail.html", context)


def _positions(request: HttpRequest, name: str) -> list[int]:
    return [int(value) for value in request.GET.getlist(name) if value.isdecimal() and len(value) < 10]


def _wanted_entry(request: HttpRequest, found: Conversation) -> Entry | None:
    return found.entry_set.filter(position__in=_positions(request, "message")[:1]).first()


def _agent(request: HttpRequest, found: Conversation, wanted: Entry | None) -> str:
    """Return the agent of the wanted message, or the one that was asked for, or the main one, or the first."""
    if wanted:
        return wanted.agent
    names = list(found.call_set.order_by("step").values_list("agent", flat=True))
    return next(name for name in (request.GET.get("agent", ""), "", names[0]) if name in names)


@require_safe
@gzip_page
def chart(request: HttpRequest, id: str) -> JsonResponse:
    found = find_conversation(id)
    return JsonResponse(context_per_call(found, _agent(request, found, _wanted_entry(request, found))))


@require_http_methods(["GET", "POST"])
def delete(request: HttpRequest, id: str) -> HttpResponse:
    found = find_conversation(id)
    if request.method == "GET":
        return render(request, "conversations/delete.html", {"conversation": found})
    delete_conversation(found, viewer(request).name)
    messages.success(request, "The conversation is deleted.")
    return redirect("conversations")
