"""Marking findings and muting rules."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from compactview.analysis.rules import RULES
from compactview.history.annotations import MAX_NOTE_LENGTH, STATUSES
from compactview.history.text import clean, counted, one_line
from compactview.store.annotations import triage
from compactview.web.access.viewers import viewer
from compactview.web.fields import TextField
from compactview.web.filters import FindingFilters, SelectionForm, filters, validated
from compactview.web.navigation import link


class NoteForm(forms.Form):
    note = TextField(required=False, max_length=MAX_NOTE_LENGTH)


class MarkForm(NoteForm):
    status = forms.ChoiceField(choices=STATUSES)
    # A finding code. If given, all findings with it that match the filters are marked, instead of the ticked ones.
    every = forms.CharField(required=False)


class MuteForm(NoteForm):
    project = forms.CharField()
    unmute = forms.BooleanField(required=False)


@require_POST
def mark(request: HttpRequest) -> HttpResponse:
    asked, form = validated(MarkForm(request.POST)).cleaned_data, filters(request, FindingFilters)
    if asked["every"]:
        chosen = form.findings().filter(code=asked["every"])
    else:
        chosen = form.selection.findings().filter(pk__in=[one_line(id) for id in request.POST.getlist("finding")])
    back = request.POST.get("next", "")
    if not (back.startswith("/") and url_has_allowed_host_and_scheme(back, None)):
        back = link("findings")
    muted = chosen.of_muted_codes().count() if asked["status"] == "open" else 0
    count = triage.mark(chosen, asked["status"], asked["note"], viewer(request).name)
    if count > muted:
        messages.success(request, f"{counted(count - muted, 'finding')} marked: {STATUSES[asked['status']].lower()}.")
    if muted:
        messages.warning(
            request,
            f"{counted(muted, 'finding')} not reopened, because the project has muted this code. "
            "Unmute the code, or confirm a finding to count it as open.",
        )
    if not count:
        named = asked["every"] or "finding" in request.POST
        reason = "No such finding exists any longer." if named else "Tick at least one finding."
        if asked["note"]:
            context = {"reason": reason, "note": asked["note"], "back": back}
            return render(request, "findings/unsaved_note.html", context)
        messages.error(request, f"Nothing was marked. {reason}")
    return redirect(back)


@require_POST
def mute(request: HttpRequest, code: str) -> HttpResponse:
    if code not in RULES:
        raise Http404
    asked = validated(MuteForm(request.POST)).cleaned_data
    selection = filters(request, SelectionForm).selection
    project = get_object_or_404(selection.projects(), name=clean(asked["project"]))
    if asked["unmute"]:
        triage.unmute(project, code)
    else:
        triage.mute(project, code, asked["note"], viewer(request).name)
    messages.success(request, f"{code} is {'no longer ' if asked['unmute'] else ''}muted in {project.name}.")
    return redirect(link("rule", code, project=selection.project))
