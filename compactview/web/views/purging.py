"""The pages that remove recorded text for good: retention, purging a message and erasing a text."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from compactview.history.text import counted
from compactview.store import audit
from compactview.store.database.locks import writing
from compactview.store.models import Project
from compactview.store.purge import erasing, purging, retention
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


class EraseForm(forms.Form):
    # Browsers remember what is typed, and some send it away to check its spelling.
    text = forms.CharField(widget=forms.Textarea({"rows": 4, "autocomplete": "off", "spellcheck": "false"}))


@sensitive_post_parameters("text")
@never_cache
@require_http_methods(["GET", "POST"])
def erase_text(request: HttpRequest, id: int) -> HttpResponse:
    """Count the places and ask for confirmation on the first POST, and erase the text on the second.

    The text is sensitive, so it is only ever sent in the body of a POST request or of its response, never in a URL.
    """
    project, form, places = find_project(request, id), EraseForm(request.POST or None), None
    if form.is_valid():
        try:
            if "confirmed" in request.POST:
                erased = erasing.erase(project, form.cleaned_data["text"], viewer(request).name)
                done = f"The text is erased from {counted(erased, 'place')}" if erased else "The text was not found"
                messages.success(request, f"{done}. It will not be stored if it arrives later.")
                return redirect("erase-text", id)
            places = erasing.count(project, form.cleaned_data["text"])
        except erasing.CannotErase as error:
            form.add_error("text", str(error))
    return render(request, "purging/text.html", {"project": project, "form": form, "places": places})
