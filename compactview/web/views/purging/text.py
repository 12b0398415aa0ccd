"""Erasing a text from a project. The text travels only in the bodies of POST requests and of their responses."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from compactview.history.text import counted
from compactview.store.purge import erasing
from compactview.web.access.viewers import viewer
from compactview.web.lookups import find_project


class EraseForm(forms.Form):
    # Browsers remember what is typed, and some send it away to check its spelling.
    text = forms.CharField(widget=forms.Textarea({"rows": 4, "autocomplete": "off", "spellcheck": "false"}))


@sensitive_post_parameters("text")
@never_cache
@require_http_methods(["GET", "POST"])
def erase_text(request: HttpRequest, id: int) -> HttpResponse:
    """Count the places and ask for confirmation on the first POST, and erase the text on the second."""
    project, form, places = find_project(request, id), EraseForm(request.POST or None), None
    if form.is_valid():
        try:
            if "confirmed" in request.POST:
                erased = erasing.erase(project, form.cleaned_data["text"], viewer(request).name)
                messages.success(request, f"The text is erased from {counted(erased, 'place')}.")
                return redirect("erase-text", id)
            places = erasing.count(project, form.cleaned_data["text"])
        except erasing.CannotErase as error:
            form.add_error("text", str(error))
    return render(request, "purging/text.html", {"project": project, "form": form, "places": places})
