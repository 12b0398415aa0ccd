from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from compactview.analysis.rules.conflicting_parameters import MAX_INSTRUCTIONS
from compactview.history.text import clean
from compactview.history.values import as_dicts
from compactview.repair.instructions import CONCERNS
from compactview.repair.resume import NextRequest
from compactview.repair.retrials import CannotTry
from compactview.reports.repairs import Advice, Case, suggest_for_project
from compactview.reports.resuming import as_file
from compactview.store.models import Compaction
from compactview.web.filters import SelectionForm, filters, page_of
from compactview.web.markup import pretty_json


def find_compaction(id: str) -> Compaction:
    summaries = Compaction.objects.exclude(kind="context-edit")
    return get_object_or_404(summaries.select_related("conversation__project", "call", "paid_by"), pk=id)


def download(request: NextRequest, filename: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, filename)}
    headers["Anthropic-Beta"] = ",".join(request.betas)
    return HttpResponse(as_file(request), content_type="application/json", headers=headers)


def outline(request: NextRequest) -> str:
    """The request with its long parts only counted."""
    counts = {
        name: f"… {len(as_dicts(request.body[name])):,} in all …"
        for name in ("tools", "messages")
        if name in request.body
    }
    return clean(f"anthropic-beta: {','.join(request.betas)}\n\n{pretty_json(_shortened(request.body | counts))}")


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _shortened(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    return f"{value[:70]}…" if isinstance(value, str) and len(value) > 80 else value


@require_safe
def for_compaction(request: HttpRequest, id: str) -> HttpResponse:
    found = find_compaction(id)
    context: dict[str, Any] = {"compaction": found, "conversation": found.conversation, "limit": MAX_INSTRUCTIONS}
    try:
        advice = Advice(found)
        # Only a whole analysis can correct a request, or say why there is nothing to go by.
        case = None if advice.rests_on_summary else Case(found)
        context["suggestion"] = advice.suggestion
        context["concerns"] = [(CONCERNS[code].name, advice.lost[code]) for code in CONCERNS if code in advice.lost]
        if correction := case and case.correction:
            causes = found.call.finding_set.exclude(severity="info").order_by("rank", "number")
            context |= {"correction": correction, "outline": outline(correction.request), "causes": causes}
    except CannotTry as error:
        context["obstacle"] = str(error)
    return render(request, "repair/instructions.html", context)


@require_safe
def corrected_request(request: HttpRequest, id: str) -> HttpResponse:
    try:
        correction = Case(find_compaction(id)).correction
    except CannotTry:
        correction = None
    if correction is None:
        raise Http404
    return download(correction.request, f"corrected-{id}.json")


@require_safe
def for_project(request: HttpRequest) -> HttpResponse:
    selection = filters(request, SelectionForm).selection.with_text()
    projects = page_of(request, selection.projects().order_by("name"))
    context: dict[str, Any] = {"page": projects, "limit": MAX_INSTRUCTIONS}
    if projects.paginator.count == 1:
        suggestion, counts = suggest_for_project(selection, projects[0])
        concerns = [(code, CONCERNS[code].name, count) for code, count in counts.items()]
        context |= {"project": projects[0], "suggestion": suggestion, "concerns": concerns}
    return render(request, "repair/project_instructions.html", context)
