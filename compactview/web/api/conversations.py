"""Conversations, with their totals."""

from datetime import datetime
from typing import Any

from django.db.models import F, Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from compactview.history.text import one_line
from compactview.pricing.money import to_usd
from compactview.store import models
from compactview.store.projects.names import has_session
from compactview.web.access.viewers import viewer
from compactview.web.api.paging import Page, paged
from compactview.web.api.parameters import Filters, selection_of

router = Router(tags=["conversations"])


class Conversation(Schema):
    id: str
    project: str
    label: str | None = Field(description="The `conversation` label of its calls, or a transcript's session id.")
    title: str | None
    user: str | None
    model: str | None
    started_at: datetime | None
    last_call_at: datetime | None
    calls: int
    messages: int
    compactions: int
    cost_usd: float | None = Field(description="Of the priced calls. Null if there is none.")
    unpriced_calls: int
    purged: str | None = Field(description="`whole` or `part`, if its text was purged.")
    analysing: bool = Field(description="True while newer calls are stored but not yet shown.")
    url: str


class Conversations(Page[Conversation]):
    token_project: str | None = Field(description="The one project that the request's token belongs to, if any.")


class ConversationFilters(Filters):
    label: str = Field("", description="Matched exactly. Any of a resumed session's ids will do.")


@router.get("conversations", response=Conversations, url_name="conversations", operation_id="conversations")
def conversations(request: HttpRequest, params: Query[ConversationFilters]) -> dict[str, Any]:
    """Latest first."""
    found = _selected(request).order_by(F("last_call_at").desc(nulls_last=True), "-sequence", "id")
    if params.label:
        found = found.filter(Q(label=one_line(params.label)) | has_session(one_line(params.label)))
    token = viewer(request).token
    own = token.project.name if token and token.project else None
    return paged(found, params, lambda rows: map(_as_schema, rows)) | {"token_project": own}


@router.get(
    "conversations/{conversation:id}", response=Conversation, url_name="conversation", operation_id="conversation"
)
def conversation(request: HttpRequest, id: str) -> Conversation:
    """By its own id or that of any of its calls or sessions."""
    return _as_schema(find(request, id))


def find(request: HttpRequest, id: str) -> models.Conversation:
    return get_object_or_404(_selected(request), call=id)


def _selected(request: HttpRequest) -> QuerySet[models.Conversation]:
    return selection_of(request).with_text().conversations().select_related("project", "record_group")


def _as_schema(found: models.Conversation) -> Conversation:
    return Conversation(
        id=found.id,
        project=found.project.name,
        label=found.label or None,
        title=found.title or None,
        user=found.user or None,
        model=found.model or None,
        started_at=found.started_at,
        last_call_at=found.last_call_at,
        calls=found.calls,
        messages=found.message_count,
        compactions=found.compaction_count,
        cost_usd=to_usd(found.totals.cost),
        unpriced_calls=found.unpriced_calls,
        purged=found.purged or None,
        analysing=found.record_group.stale,
        url=found.get_absolute_url(),
    )
