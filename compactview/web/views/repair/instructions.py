"""Suggested instructions for one compaction or a whole project."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.analysis.rules.conflicting_parameters import MAX_INSTRUCTIONS
from compactview.repair.instructions.suggestions import LOSS_KINDS
from compactview.repair.trials.requests import CannotTry
from compactview.reports.repair.compactions import CompactionInstructions, ReanalysedCompaction, suggest_for_project
from compactview.web import downloads
from compactview.web.display.markup import request_outline
from compactview.web.filters import SelectionForm, filters, page_of
from compactview.web.lookups import find_summary_attempt
from compactview.web.views.repair import replays


@require_safe
def for_compaction(request: HttpRequest, id: str) -> HttpResponse:
    found = find_summary_attempt(id)
    context: dict[str, Any] = {"compaction": found, "conversation": found.conversation, "limit": MAX_INSTRUCTIONS}
    try:
        instructions = CompactionInstructions(found)
        # Without a summary, analyse the conversation again to correct the failed request or explain why not.
        if not instructions.has_summary and replays.is_put_off(request, found.conversation):
            return render(request, "repair/instructions.html", context | {"is_replaying": True})
        reanalysed = None if instructions.has_summary else ReanalysedCompaction(found)
        context["suggestion"] = instructions.suggestion
        context["concerns"] = [
            (LOSS_KINDS[code].name, instructions.lost[code]) for code in LOSS_KINDS if code in instructions.lost
        ]
        if correction := reanalysed and reanalysed.correction:
            causes = found.call.finding_set.exclude(severity="info").order_by("rank", "number")
            context |= {"correction": correction, "outline": request_outline(correction.request), "causes": causes}
    except CannotTry as error:
        context["obstacle"] = str(error)
    return render(request, "repair/instructions.html", context)


@require_safe
def corrected_request(request: HttpRequest, id: str) -> HttpResponse:
    try:
        correction = ReanalysedCompaction(find_summary_attempt(id)).correction
    except CannotTry:
        correction = None
    if correction is None:
        raise Http404
    return downloads.api_request(correction.request, f"corrected-{id}.json")


@require_safe
def for_project(request: HttpRequest) -> HttpResponse:
    selection = filters(request, SelectionForm).selection.with_text()
    projects = page_of(request, selection.projects().order_by("name"))
    context: dict[str, Any] = {"page": projects, "limit": MAX_INSTRUCTIONS}
    if projects.paginator.count == 1:
        suggestion, counts = suggest_for_project(selection, projects[0])
        concerns = [(code, LOSS_KINDS[code].name, count) for code, count in counts.items()]
        context |= {"project": projects[0], "suggestion": suggestion, "concerns": concerns}
    return render(request, "repair/project_instructions.html", context)
