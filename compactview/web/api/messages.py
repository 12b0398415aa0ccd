"""The operations that list a conversation's messages, return one as it was recorded, and search them."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from compactview.history.content import full_text, items
from compactview.history.messages import Message as Recorded
from compactview.history.messages import Voice
from compactview.history.text import one_line
from compactview.history.values import Json
from compactview.reports.search import hits as searching
from compactview.store.archive.loading import Loader
from compactview.store.models import Entry
from compactview.web.api.conversations import find
from compactview.web.api.paging import Page, Paging, paged
from compactview.web.api.parameters import Filters, selection_of

PREVIEW = 400
MAX_NEIGHBOURS = 10

router = Router(tags=["messages"])


class Message(Schema):
    conversation: str
    position: int = Field(description="In its conversation, from 1. A record that arrives late can shift it.")
    call: str = Field(description="The call that first carried it.")
    agent: str | None = Field(description="The subagent whose message it is.")
    voice: Voice
    preview: str = Field(description=f"The first {PREVIEW} characters of its text.")
    length: int = Field(description="Of its whole text, in characters.")
    url: str = Field(description="Its page, which never moves.")


class Attachment(Schema):
    kind: str
    label: str
    url: str


class Original(Message):
    text: str = Field(description="Prose, thinking, tool input and tool output, unabridged.")
    body: Json = Field(description="The message as it was recorded, without cache marks.")
    attachments: list[Attachment]
    before: list[Message]
    after: list[Message]


class Hit(Message):
    snippet: str
    in_context: bool | None = Field(description="Whether the model saw it at its last call. Null if none came after.")
    removed_by: str | None = Field(description="The compaction that took it away.")


class Hits(Page[Hit]):
    purged: int = Field(description="How many of the conversations searched have had text purged.")


class Surroundings(Schema):
    neighbours: int = Field(2, ge=0, le=MAX_NEIGHBOURS, description="On either side.")


class SearchFilters(Filters):
    q: str = Field(description="A phrase. No character is syntax; letter case and runs of white space are ignored.")
    voice: Voice | None = None
    any_order: bool = Field(False, description="Its words may stand anywhere in a message.")


@router.get(
    "conversations/{conversation:id}/messages", response=Page[Message], url_name="messages", operation_id="messages"
)
def messages(request: HttpRequest, id: str, params: Query[Paging]) -> dict[str, Any]:
    """In order, each once, with those of branches and subagents."""
    found = find(request, id)
    loader = Loader(found.project)
    return paged(found.entry_set.order_by("position"), params, lambda rows: map(_fields, rows, loader.messages(rows)))


@router.get(
    "conversations/{conversation:id}/messages/{int:position}",
    response=Original,
    url_name="message",
    operation_id="message",
)
def message(request: HttpRequest, id: str, position: int, params: Query[Surroundings]) -> dict[str, Any]:
    """The exact original, with previews of the same agent's messages on either side."""
    found = find(request, id)
    entry = get_object_or_404(found.entry_set, position=position)
    own = found.entry_set.filter(agent=entry.agent)
    before = list(own.filter(position__lt=position).order_by("-position")[: params.neighbours])[::-1]
    others = [*before, *own.filter(position__gt=position).order_by("position")[: params.neighbours]]
    original, *recorded = Loader(found.project).messages([entry, *others])
    if original.is_missing:
        raise HttpError(410, "This message's content has been purged from the archive.")
    previews = list(map(_fields, others, recorded))
    attachments = [
        {
            "kind": item.kind,
            "label": one_line(item.label),
            "url": reverse("item", args=[entry.call_id, entry.index, index]),
        }
        for index, item in enumerate(items(original))
        if item.kind != "system-message"
    ]
    return _fields(entry, original) | {
        "text": full_text(original),
        "body": original.body,
        "attachments": attachments,
        "before": previews[: len(before)],
        "after": previews[len(before) :],
    }


@router.get("search", response=Hits, url_name="search", operation_id="search")
def search(request: HttpRequest, params: Query[SearchFilters]) -> dict[str, Any]:
    """The messages that hold a phrase, summaries among them. Within a conversation, oldest first."""
    try:
        query = searching.Query(params.q, voice=params.voice or "", any_order=params.any_order)
    except searching.BadQuery as error:
        raise HttpError(400, f"q: {error}") from None
    selection = selection_of(request)
    return paged(searching.search(selection, query), params, _hits) | {"purged": searching.purged(selection)}


def _hits(found: Sequence[searching.Hit]) -> Iterator[dict[str, Any]]:
    places = {(hit.entry.conversation_id, hit.entry.position): hit for hit in found}
    recorded = searching.messages_of({place: hit.entry for place, hit in places.items()})
    for place, hit in places.items():
        fate = {"in_context": hit.visible, "removed_by": hit.removed_by.id if hit.removed_by else None}
        yield _fields(hit.entry, recorded[place]) | {"snippet": hit.text} | fate


def _fields(entry: Entry, recorded: Recorded) -> dict[str, Any]:
    text = full_text(recorded)
    return {
        "conversation": entry.conversation_id,
        "position": entry.position,
        "call": entry.call_id,
        "agent": entry.agent or None,
        "voice": entry.voice,
        "preview": text[:PREVIEW],
        "length": len(text),
        "url": entry.get_absolute_url(),
    }
