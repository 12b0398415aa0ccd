"""Reads the phrase that a reviewer searched for, which links pass on to a conversation's other pages."""

from django import forms
from django.http import HttpRequest

from compactview.history.phrases import normalised
from compactview.reports.search.hits import MAX_QUERY_LENGTH, Query, matches_in
from compactview.reports.search.traces import Trace, traces
from compactview.store.models import Conversation
from compactview.web.filters import filters


class PhraseForm(forms.Form):
    q = forms.CharField(required=False, max_length=MAX_QUERY_LENGTH)
    at = forms.IntegerField(required=False, min_value=1, max_value=10**9)


def traced_phrase(request: HttpRequest, conversation: Conversation) -> tuple[str, Trace | None]:
    """Return the phrase in the query string, and its trace at call number `at` or else at the last call."""
    asked = filters(request, PhraseForm).cleaned_data
    if not normalised(asked["q"]):
        return "", None
    at = conversation.call_set.filter(is_recorded=True, number=asked["at"]).first() if asked["at"] else None
    query = Query(asked["q"])
    return query.text, next(iter(traces(query, matches_in(query, [conversation.id]), at)), None)
