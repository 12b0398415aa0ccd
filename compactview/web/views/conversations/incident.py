"""The incident report, as HTML or Markdown."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from compactview.reports.incidents.document import Part, as_markdown
from compactview.reports.incidents.incident import Incident
from compactview.reports.incidents.report import incident_report
from compactview.store.models import Conversation
from compactview.web import downloads
from compactview.web.filters import filters
from compactview.web.lookups import find_conversation
from compactview.web.views.search.phrase import traced_phrase


class IncidentForm(forms.Form):
    # `call` and `index` together name a message, as they do in the URL of its page.
    call = forms.CharField(required=False)
    index = forms.IntegerField(required=False, min_value=0, max_value=10**9)
    compaction = forms.CharField(required=False)
    secrets = forms.ChoiceField(required=False, choices={"shown": "Shown"})


@require_safe
def html(request: HttpRequest, id: str) -> HttpResponse:
    conversation = find_conversation(id)
    context = {"conversation": conversation, "parts": _report(request, conversation)}
    return downloads.document(request, "documents/incident.html", context, f"incident-{conversation.id}.html")


@require_safe
def markdown(request: HttpRequest, id: str) -> HttpResponse:
    conversation = find_conversation(id)
    text = as_markdown(_report(request, conversation))
    return downloads.file(text, "text/markdown; charset=utf-8", f"incident-{conversation.id}.md")


def _report(request: HttpRequest, conversation: Conversation) -> list[Part]:
    asked = filters(request, IncidentForm).cleaned_data
    incident = Incident(conversation, *traced_phrase(request, conversation))
    if asked["call"]:
        incident.shown = conversation.entry_set.filter(call=asked["call"], index=asked["index"] or 0).first()
    elif asked["compaction"]:
        blocks = conversation.compaction_set.filter(pk=asked["compaction"], outcome="ok").values("block")
        incident.shown = conversation.entry_set.filter(position__in=blocks).first()
    address = request.build_absolute_uri(conversation.get_absolute_url())
    return incident_report(incident, address, masked=not asked["secrets"])
