"""Finds the object that a URL names, or raises 404.

The access middleware has already checked that the viewer may see a conversation, call or compaction in the path. It
does not check numeric ids, so `find_project` does.
"""

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from compactview.store.models import Compaction, Conversation, Entry, Project
from compactview.web.access.permissions import permitted


def find_project(request: HttpRequest, id: int) -> Project:
    return get_object_or_404(permitted(request).projects(), pk=id)


def find_conversation(id: str) -> Conversation:
    """Find a conversation by the id of any of its calls, so that links keep working when conversations merge."""
    return get_object_or_404(Conversation.objects.select_related("project"), call=id)


def find_entry(call: str, index: int) -> Entry:
    entries = Entry.objects.select_related("conversation__project")
    # Naming the conversation as well lets the database use its index.
    own = entries.filter(conversation__call=call, call=call)
    if last := own.filter(index__lte=index).order_by("-index").first():
        if last.index == index:
            return last
        # A message after the last reply passes to the next call when that arrives, and its old address still works.
        following = entries.filter(conversation=last.conversation_id, agent=last.agent, is_reply=False)
        return get_object_or_404(following, position=last.position + index - last.index, index=index - last.index - 1)
    raise Http404


def find_summary_attempt(id: str) -> Compaction:
    """Find a compaction that asked for a summary, as opposed to a context edit."""
    attempts = Compaction.objects.exclude(kind="context-edit")
    return get_object_or_404(attempts.select_related("conversation__project", "call", "paid_by"), pk=id)
