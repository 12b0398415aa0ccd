"""The object that a path names, or a 404. The access middleware has already checked the ids that are not numbers."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from compactview.store.models import Compaction, Conversation, Entry, Project
from compactview.web.access.permissions import permitted


def find_project(request: HttpRequest, id: int) -> Project:
    return get_object_or_404(permitted(request).projects(), pk=id)


def find_conversation(id: str) -> Conversation:
    """By the id of any of its calls, so that a link still works after a late record has merged conversations."""
    return get_object_or_404(Conversation.objects.select_related("project"), call=id)


def find_entry(call: str, index: int) -> Entry:
    entries = Entry.objects.select_related("conversation__project")
    # Naming the conversation as well lets the database use its index.
    return get_object_or_404(entries, conversation__call=call, call=call, index=index)


def find_summary_attempt(id: str) -> Compaction:
    """A compaction that is no context edit."""
    attempts = Compaction.objects.exclude(kind="context-edit")
    return get_object_or_404(attempts.select_related("conversation__project", "call", "paid_by"), pk=id)
