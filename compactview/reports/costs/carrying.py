"""Finds the messages that cost most to send again in later calls. The costs are estimates."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from django.db.models import Q

from compactview.analysis import secrets
from compactview.analysis.context import kinds
from compactview.history.content import block_text, full_text, subject_key
from compactview.history.messages import Message
from compactview.history.text import short_path
from compactview.history.values import as_dict, as_text
from compactview.reports.conversations.visibility import any_of
from compactview.reports.selection import Selection
from compactview.store.archive.loading import Loader
from compactview.store.models import CarriedMessage, Entry

LISTED = 8
# The number of positions before a tool result in which to look for its call.
_CALL_DISTANCE = 12
_EXCERPT = 110
# What a message of each kind is called.
_NOUNS = {
    kinds.SUMMARIES: "A summary",
    kinds.USER: "The user's words",
    kinds.SKILLS: "A skill or hook",
    kinds.NOTICES: "A client notice or file",
    kinds.OUTPUT: "A reply",
    kinds.IMAGES: "An image or document",
    kinds.OTHER_TOOLS: "A tool's result",
}


class DearMessage(NamedTuple):
    """A message that was dear to carry. A viewer who may not read its project gets neither `entry` nor `excerpt`."""

    carried: CarriedMessage
    entry: Entry | None = None
    # What it begins with, or what its tool was asked, with secrets masked.
    excerpt: str = ""

    @property
    def name(self) -> str:
        return _NOUNS.get(self.carried.kind) or secrets.mask(kinds.name_of(self.carried.kind).replace("s of", " of", 1))

    @property
    def place(self) -> str:
        """Whose conversation it is in, with the title for those who may read it."""
        conversation = self.carried.conversation
        parts = (conversation.project.name, conversation.user, conversation.heading if self.entry else conversation.id)
        return secrets.shorten(secrets.mask(" · ".join(filter(None, parts))), _EXCERPT)


def dearest(selection: Selection, count: int = LISTED) -> list[DearMessage]:
    """Return the messages that the selected calls brought which cost most to send again, in any later call."""
    ids = selection.carried_messages().filter(cost__gt=0).order_by("-cost", "pk").values_list("pk", flat=True)
    rows = list(CarriedMessage.objects.filter(pk__in=list(ids[:count])).select_related("conversation__project"))
    readable = [row for row in rows if selection.may_read(row.conversation.project_id)]
    found = {each.carried: each for each in _with_excerpts(readable)}
    rows.sort(key=lambda row: (-row.cost, row.conversation_id, row.position))
    return [found.get(row) or DearMessage(row) for row in rows]


def _with_excerpts(rows: Sequence[CarriedMessage]) -> Iterator[DearMessage]:
    nearby = any_of(
        Q(conversation=row.conversation_id, position__range=(row.position - _CALL_DISTANCE, row.position))
        & (Q(voice="assistant") | Q(position=row.position))
        for row in rows
    )
    entries = list(Entry.objects.filter(nearby))
    by_project = sorted(rows, key=lambda row: row.conversation.project_id)
    for project, group in groupby(by_project, lambda row: row.conversation.project):
        own = list(group)
        wanted = [entry for entry in entries if any(entry.conversation_id == row.conversation_id for row in own)]
        loaded = list(zip(wanted, Loader(project).messages(wanted), strict=True))
        for row in own:
            messages = {entry: message for entry, message in loaded if entry.conversation_id == row.conversation_id}
            entry = next(entry for entry in messages if entry.position == row.position)
            earlier = [messages[e] for e in sorted(messages, key=lambda e: e.position) if e.position < row.position]
            yield DearMessage(row, entry, _excerpt(row.kind, messages[entry], earlier))


def _excerpt(kind: str, message: Message, earlier: Sequence[Message]) -> str:
    # Every summary of a client begins with the same words.
    if message.is_missing or kind == kinds.SUMMARIES:
        return ""
    calls = {id_: call for each in earlier for id_, call in each.tool_calls.items()}
    # Of several results in one message, the longest is the one that made it large.
    results = sorted(message.tool_results.items(), key=lambda item: -len(block_text(item[1])))
    answered = (calls[id_] for id_, _ in results if id_ in calls)
    call = next((call for call in answered if kind in (kinds.IMAGES, kinds.kind_of_results(call))), None)
    if kind == kinds.OUTPUT and not message.text.strip():
        call = next(iter(message.tool_calls.values()), None)
    words = (message.words if kind == kinds.USER else "") or message.text or full_text(message)
    given = as_dict(call.get("input")) if call else {}
    if call and (subject := as_text(given.get(subject_key(given)))):
        subject = short_path(secrets.mask(secrets.shorten(subject, 1000)))
        words = f"{as_text(call.get('name'))} {subject}" if kind in _NOUNS else subject
    elif attachment := as_dict(message.blocks[0].get("attachment") if message.blocks else None):
        path = short_path(secrets.mask(as_text(attachment.get("filename"))))
        words = f"{as_text(attachment.get('type')).replace('_', ' ')}: {path or words}"
    return secrets.shorten(secrets.mask(secrets.shorten(words, 1000)), _EXCERPT)
