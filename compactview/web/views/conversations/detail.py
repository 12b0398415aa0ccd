"""One conversation: its messages, its chart and its deletion."""

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from compactview.reports.conversations.agents import Agent, agents_of
from compactview.reports.conversations.chart import context_per_call
from compactview.store.models.triage import WORST_FIRST
from compactview.store.purge.deleting import delete_conversation
from compactview.web.access.viewers import viewer
from compactview.web.display.transcript import MESSAGES_PER_PAGE, transcript
from compactview.web.filters import page_of
from compactview.web.lookups import find_conversation

LISTED = 12


@require_safe
def conversation(request: HttpRequest, id: str) -> HttpResponse:
    found = find_conversation(id)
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
        "transcript": transcript(found, agent, list(page), is_last=not page.has_next()),
        "findings": findings.with_note().open_first(*WORST_FIRST)[:LISTED],
        "open_count": findings.open().count(),
        "finding_count": findings.count(),
        "compactions": list(compactions.annotate(is_lower_bound=F("paid_by__lower_bound"))[:LISTED])[::-1],
        "attempt_count": compactions.count(),
    }
    return render(request, "conversations/detail.html", context)


def _agent(request: HttpRequest, agents: list[Agent]) -> str:
    names = [agent.name for agent in agents]
    return asked if (asked := request.GET.get("agent", "")) in names else next(iter(names), "")


@require_safe
def chart(request: HttpRequest, id: str) -> JsonResponse:
    found = find_conversation(id)
    calls = found.call_set.filter(agent=_agent(request, agents_of(found))).order_by("step")
    calls = calls.only("conversation", "number", "is_recorded", "summarises", "context_tokens", "trigger", "cost")
    return JsonResponse(context_per_call(list(calls), list(found.compaction_set.all())))


@require_http_methods(["GET", "POST"])
def delete(request: HttpRequest, id: str) -> HttpResponse:
    found = find_conversation(id)
    if request.method == "GET":
        return render(request, "conversations/delete.html", {"conversation": found})
    delete_conversation(found, viewer(request).name)
    messages.success(request, "The conversation is deleted.")
    return redirect("conversations")
