"""Compactions, with what each replaced and kept."""

from datetime import datetime
from typing import Any

from django.db.models import F
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from compactview.analysis.compactions.compaction import Outcome
from compactview.analysis.report import compaction_json, statements_json
from compactview.analysis.statements.fates import Fate
from compactview.analysis.timeline.positions import Positions
from compactview.reports.conversations.originals import entries_at
from compactview.store import models
from compactview.store.archive.loading import Loader
from compactview.web.api.paging import Page, paged
from compactview.web.api.parameters import Filters, selection_of
from compactview.web.filters import CompactionFilters as CompactionForm
from compactview.web.filters import filters

router = Router(tags=["compactions"])


class Compaction(Schema):
    id: str
    conversation: str
    call: str
    number: int = Field(description="Among its conversation's attempts, from 1.")
    started_at: datetime | None
    kind: str
    outcome: Outcome
    stop_reason: str | None
    messages_replaced: int | None
    messages_kept: int | None
    tokens_before: int | None
    tokens_before_is_estimate: bool
    tokens_after: int | None
    cost_usd: float | None
    estimated_cost_usd: dict[str, float] | None = Field(description="Where the summary call was not recorded.")
    statements_missing: int | None = Field(description="How many statements are missing. Null unless judged.")
    url: str


class Statement(Schema):
    text: str
    fate: Fate
    closest: str | None = Field(description="The sentence of the summary that carries it, or that comes nearest.")
    dropped_at: str | None = Field(description="The id of the compaction since which it has been missing.")
    file: str
    line: int | None
    context: str | None = Field(description="The question or proposal that it replies to.")
    rank: float = Field(description="How likely it still matters, from 0 to 1.")
    restored: bool = Field(description="Whether it is kept only because the client or a hook put it back.")


class WholeCompaction(Compaction):
    instructions: str | None
    summary: str | None
    summary_position: int | None
    replaced: list[tuple[int, int]] = Field(description="Ranges of message positions, each first and last.")
    kept: list[tuple[int, int]]
    statements_method: str | None = Field(description="`meaning`, `words` or `pending`. Null with nothing to judge.")
    statements_note: str | None = Field(description="What limited the comparison, if anything did.")
    statements: list[Statement] = Field(description="What people had said, with the missing statements first.")


class CompactionFilters(Filters):
    kind: str = ""
    outcome: Outcome | None = None
    stop_reason: str = ""


@router.get("compactions", response=Page[Compaction], url_name="compactions", operation_id="compactions")
def compactions(request: HttpRequest, params: Query[CompactionFilters]) -> dict[str, Any]:
    """Every attempt, oldest first."""
    found = filters(request, CompactionForm).compactions().defer("files", "instructions")
    found = found.order_by(F("started_at").asc(nulls_last=True), "conversation", "number")
    return paged(found, params, lambda rows: map(_fields, rows))


@router.get("compactions/{id:id}", response=WholeCompaction, url_name="compaction", operation_id="compaction")
def compaction(request: HttpRequest, id: str) -> dict[str, Any]:
    """With its summary, which messages it replaced and kept, and what became of each statement."""
    selected = selection_of(request).with_text().compactions()
    found = get_object_or_404(selected.select_related("conversation__project"), pk=id)
    position = found.block if found.outcome == "ok" else None
    entries = entries_at(found.conversation, [position] if position else None)
    summaries = Loader(found.conversation.project).messages(entries.values())
    return _fields(found) | {
        "instructions": found.instructions or None,
        "summary": next((message.text for message in summaries if not message.is_missing), None),
        "summary_position": position,
        "replaced": _ranges(found.replaced),
        "kept": _ranges(found.kept),
        **statements_json(found.statements_method, found.statements_note, found.statements.all()),
    }


def _fields(found: models.Compaction) -> dict[str, Any]:
    return compaction_json(found) | {
        "conversation": found.conversation_id,
        "call": found.call_id,
        "number": found.number,
        "started_at": found.started_at,
        "tokens_before_is_estimate": found.tokens_before_is_estimate,
        "statements_missing": found.statements_missing,
        "url": found.get_absolute_url(),
    }


def _ranges(positions: Positions) -> list[tuple[int, int]]:
    return [(start, stop - 1) for start, stop in positions.runs]
