"""Purging one message, and setting a project's retention."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from compactview.history.text import counted
from compactview.store import audit
from compactview.store.database.locks import writing
from compactview.store.models import Project
from compactview.store.purge import purging, retention
from compactview.web.access.viewers import viewer
from compactview.web.display.messages import load_for_display
from compactview.web.lookups import find_entry, find_project


class RetentionForm(forms.Form):
    days = forms.IntegerField(required=False, min_value=1, max_value=retention.MAX_DAYS)


@require_http_methods(["GET", "POST"])
def set_retention(request: HttpRequest, id: int) -> HttpResponse:
    """Ask for confirmation on GET, and save the retention on POST."""
    project, form = find_project(request, id), RetentionForm(request.POST if request.method == "POST" else request.GET)
    if not form.is_valid():
        messages.error(request, f"Retention is a whole number of days from 1 to {retention.MAX_DAYS:,}, or empty.")
        return redirect("project", id)
    days = form.cleaned_data["days"]
    if request.method != "POST":
        due = retention.due(project, days).count() if days else 0
        return render(request, "purging/retention.html", {"project": project, "days": days, "due": due})
    with writing(project.name):
        Project.objects.filter(pk=id).update(retention_days=days)
        if days != project.retention_days:
            done = f"Set the retention to {counted(days, 'day')}." if days else "Turned the retention off."
            audit.record(project, viewer(request).name, done)
    kept = f"for {counted(days, 'day')}. Purging begins within a minute" if days else "for ever"
    messages.success(request, f"Text is kept {kept}.")
    return redirect("project", id)


@require_http_methods(["GET", "POST"])
def purge_message(request: HttpRequest, call: str, index: int) -> HttpResponse:
    entry = find_entry(call, index)
    if request.method == "POST":
        count = purging.purge_message(entry, viewer(request).name)
        done = f"The message is purged from {counted(count, 'conversation')}." if count else "No copy of it was left."
        messages.success(request, done)
        return redirect(entry)
    displayed = load_for_display(entry.conversation, [entry])[entry.position]
    return render(request, "purging/message.html", {"conversation": entry.conversation, "displayed": displayed})
