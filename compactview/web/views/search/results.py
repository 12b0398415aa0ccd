"""The Search page, which lists a phrase's hits and its trace in all conversations or in one."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from compactview.history.phrases import normalised
from compactview.reports.conversations.visibility import FinalContexts
from compactview.reports.search import hits as searching
from compactview.reports.search.closest import closest
from compactview.reports.search.hits import MAX_QUERY_LENGTH, VOICES, Match, Query
from compactview.reports.search.traces import Trace, traces
from compactview.reports.selection import Selection
from compactview.store.accounts.models import Role
from compactview.store.models import Call, Pin
from compactview.store.projects.names import has_session
from compactview.web.access.viewers import viewer
from compactview.web.filters import SelectionForm, filters, page_of

CONVERSATIONS_PER_PAGE = 5
HITS_PER_CONVERSATION = 3
HITS_PER_PAGE = 20
# The scan stops this many conversations after the page, so a common word takes no longer in a larger store.
CONVERSATIONS_AHEAD = 15
# How many of the closest statements are shown above hits, and where there are none.
CLOSEST_WITH_HITS, CLOSEST_ALONE = 3, 6


class SearchForm(SelectionForm):
    q = forms.CharField(
        label="Phrase",
        required=False,
        max_length=MAX_QUERY_LENGTH,
        widget=forms.SearchInput(
            {"data-key": "/", "class": "phrase", "placeholder": "A rule, a path, part of a word…"}
        ),
    )
    match = forms.ChoiceField(required=False, choices={"": "The phrase", "words": "All its words"})
    voice = forms.ChoiceField(label="In", required=False, choices={"": "All messages", **VOICES})
    at = forms.IntegerField(
        label="At call", required=False, min_value=1, max_value=10**9, widget=forms.NumberInput({"placeholder": "last"})
    )
    # The phrase that the reader goes on tracing while they search for another message.
    traced = forms.CharField(
        label="Still tracing", required=False, max_length=MAX_QUERY_LENGTH, widget=forms.HiddenInput
    )

    field_order = ["q", "match", "voice", "at"]
    removable = (*SelectionForm.removable, "traced")

    def clean_q(self) -> str:
        """Nothing but quotation marks is no phrase."""
        return self.cleaned_data["q"] if normalised(self.cleaned_data["q"]) else ""


@require_safe
def search(request: HttpRequest) -> HttpResponse:
    form = filters(request, SearchForm)
    given, selection = form.cleaned_data, form.selection
    form.with_choices()
    form.fields["q"].widget.attrs["autofocus"] = not given["q"]
    if not selection.conversation:
        del form.fields["at"]
    context: dict[str, Any] = {"form": form, "phrase": given["q"], "traced": given["traced"]}
    if given["q"]:
        query = Query(given["q"], given["voice"], any_order=given["match"] == "words")
        number = _page_number(request)
        limit = number * CONVERSATIONS_PER_PAGE + CONVERSATIONS_AHEAD
        results, final_contexts = searching.search(selection, query, limit), FinalContexts()
        context |= {"found": bool(results.conversations), "query": query, "is_cut": len(results.conversations) == limit}
        context |= (
            _results_in_one(request, selection, results, given["at"], final_contexts)
            if selection.conversation
            else _results_in_all(request, results, final_contexts)
        )
        context["sessions"] = selection.with_text().conversations().filter(has_session(given["q"]))
        # For one word that was found, the hits say all that the closest statements would.
        if number == 1 and query.voice in ("", "human") and not (results.conversations and " " not in query.phrase):
            count = CLOSEST_WITH_HITS if results.conversations else CLOSEST_ALONE
            context["closest"] = closest(selection, query, count, final_contexts)
        context["is_pending"] = selection.waiting().exists()
        context["purged"] = searching.purged(selection)
        context["managed_projects"] = viewer(request).projects(Role.ADMIN).filter(pk__in=selection.projects())
        pins = Pin.objects.filter(project__in=selection.projects()).values_list("project_id", "phrase")
        context["pinned_in"] = {project for project, phrase in pins if normalised(phrase) == query.phrase}
    return render(request, "search/results.html", context)


def _page_number(request: HttpRequest) -> int:
    given = request.GET.get("page", "")
    return max(1, int(given)) if given.isdecimal() and len(given) < 10 else 1


def _results_in_all(request: HttpRequest, results: searching.Results, final_contexts: FinalContexts) -> dict[str, Any]:
    page = page_of(request, results.conversations, CONVERSATIONS_PER_PAGE)
    matches = searching.matches_in(results.query, list(page))
    places = [place for match in matches for place in match.places[:HITS_PER_CONVERSATION]]
    hits = searching.hits(results.query, places, final_contexts)
    return {"page": page, "groups": _groups(matches, hits, _traces(results.query, matches, final_contexts))}


def _results_in_one(
    request: HttpRequest,
    selection: Selection,
    results: searching.Results,
    at: int | None,
    final_contexts: FinalContexts,
) -> dict[str, Any]:
    conversation = selection.with_text().conversations().first()
    if conversation is None:
        return {}
    call = conversation.call_set.filter(is_recorded=True, number=at).first() if at else None
    matches = searching.matches_in(results.query, [conversation.id])
    page = page_of(request, matches[0].places, HITS_PER_PAGE)
    group = {"conversation": conversation, "hits": searching.hits(results.query, list(page), final_contexts)}
    group["trace"] = _traces(results.query, matches, final_contexts, call).get(conversation.id)
    return {"page": page, "groups": [group], "chosen": True, "missing_call": at if call is None else None}


def _traces(
    query: Query, matches: list[Match], final_contexts: FinalContexts, at: Call | None = None
) -> dict[str, Trace]:
    """Return the traces by conversation. A search for separate words has none: they do not show what a summary kept."""
    return (
        {}
        if len(query.terms) > 1
        else {found.conversation.id: found for found in traces(query, matches, at, final_contexts)}
    )


def _groups(matches: list[Match], hits: list[searching.Hit], traced: dict[str, Trace]) -> list[dict[str, Any]]:
    return [
        {"conversation": own[0].entry.conversation, "hits": own, "count": len(positions), "trace": traced.get(id_)}
        for id_, _, positions in matches
        if (own := [hit for hit in hits if hit.entry.conversation_id == id_])
    ]
