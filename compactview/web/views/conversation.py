from collections import defaultdict
from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from compactview.reports import charts
from compactview.reports.agents import Agent, agents_of
from compactview.store.deleting import delete_conversation
from compactview.store.models import Call, Compaction, Conversation, Entry
from compactview.web.filters import page_of
from compactview.web.navigation import link
from compactview.web.reading import read
from compactview.web.views.findings import WORST_FIRST

MESSAGES_PER_PAGE = 40
LISTED = 12


def find(id: str) -> Conversation:
    """By the id of any of its calls, so that a link still works after a late record has merged conversations."""
    return get_object_or_404(Conversation.objects.select_related("project"), call=id)


def address_in_transcript(entry: Entry) -> str:
    own = Entry.objects.filter(conversation=entry.conversation_id, agent=entry.agent)
    page = own.filter(position__lt=entry.position).count() // MESSAGES_PER_PAGE + 1
    return f"{link('conversation', entry.conversation_id, agent=entry.agent, page=page)}#m{entry.position}"


@require_safe
def conversation(request: HttpRequest, id: str) -> HttpResponse:
    found = find(id)
    if found.id != id:
        return redirect(found.get_absolute_url() + (f"?{request.GET.urlencode()}" if request.GET else ""))
    agents = agents_of(found)
    agent = _agent(request, agents)
    page = page_of(request, found.entry_set.filter(agent=agent).order_by("position"), MESSAGES_PER_PAGE)
    findings, compactions = found.finding_set.all(), found.compaction_set.order_by("-number")
    context = {
        "conversation": found,
        "agents": agents if len(agents) > 1 else [],
        "agent": agent,
        "page": page,
        "transcript": _transcript(found, agent, list(page), is_last=not page.has_next()),
        "findings": findings.with_note().open_first(*WORST_FIRST)[:LISTED],
        "open_count": findings.open().count(),
        "finding_count": findings.count(),
        "compactions": list(compactions.annotate(is_lower_bound=F("paid_by__lower_bound"))[:LISTED])[::-1],
        "attempt_count": compactions.count(),
    }
    return render(request, "conversation.html", context)


def _agent(request: HttpRequest, agents: list[Agent]) -> str:
    names = [agent.name for agent in agents]
    return asked if (asked := request.GET.get("agent", "")) in names else next(iter(names), "")


def _transcript(found: Conversation, agent: str, entries: list[Entry], *, is_last: bool) -> list[dict[str, Any]]:
    """The page's messages, with a divider at each compaction, branch and failed call."""
    readings = read(found, entries)
    start, stop = (entries[0].position, entries[-1].position + is_last) if entries else (0, 1)
    on_page = {"call__agent": agent, "position__gte": start, "position__lte": stop}
    calls = found.call_set.in_bulk({entry.call_id for entry in entries})
    dividers: dict[int, list[Compaction | Call]] = defaultdict(list)
    for attempt in found.compaction_set.filter(**on_page).order_by("number"):
        dividers[attempt.position].append(attempt)
    rows: list[dict[str, Any]] = []
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        rows += [{"compaction": attempt} for attempt in dividers.pop(entry.position, [])]
        call = calls.get(entry.call_id)
        if call and call.branches and not entry.index:
            rows.append({"branch": call, "after": max((p for p in call.sent if p < entry.position), default=0)})
        ends_call = following is None or following.call_id != entry.call_id
        rows.append(
            {
                "reading": readings[entry.position],
                "call": call if call and call.is_recorded and entry.is_reply and ends_call else None,
            }
        )
        if call and call.error and not call.summarises and ends_call:
            rows.append({"failed": call})
    return rows + [{"compaction": attempt} for attempts in dividers.values() for attempt in attempts]


@require_safe
def chart(request: HttpRequest, id: str) -> JsonResponse:
    found = find(id)
    calls = found.call_set.filter(agent=_agent(request, agents_of(found))).order_by("step")
    calls = calls.only("conversation", "number", "is_recorded", "summarises", "context_tokens", "trigger", "cost")
    return JsonResponse(charts.context_per_call(list(calls), list(found.compaction_set.all())))


@require_http_methods(["GET", "POST"])
def delete(request: HttpRequest, id: str) -> HttpResponse:
    found = find(id)
    if request.method == "GET":
        return render(request, "delete_conversation.html", {"conversation": found})
    delete_conversation(found)
    messages.success(request, "The conversation is deleted.")
    return redirect("conversations")
