"""Findings, with their status and evidence."""

from datetime import datetime
from typing import Any

from django.db.models import F
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from compactview.analysis.findings.definitions import Severity
from compactview.analysis.report import finding_json
from compactview.store import models
from compactview.store.models.triage import FindingQuerySet
from compactview.web.api.paging import Page, paged
from compactview.web.api.parameters import Filters, selection_of

router = Router(tags=["findings"])

_NAME = r"^[a-z2-7-]*$"


class Finding(Schema):
    id: str
    conversation: str
    call: str
    compaction: str | None
    started_at: datetime | None
    code: str
    severity: Severity
    status: str
    message: str
    fix: str
    file: str
    line: int | None
    cost_usd: float | None
    url: str


# Generated clients take their class names from the OpenAPI schema, so the name of a schema is public.
# One item of evidence. The class name is public, as the name of a schema in the OpenAPI document.
class Exhibit(Schema):
    position: int = Field(description="Of the message that shows it.")
    label: str


class WholeFinding(Finding):
    evidence: list[Exhibit]


class FindingFilters(Filters):
    code: str = Field("", pattern=_NAME)
    severity: Severity | None = None
    status: str = Field("", pattern=_NAME)
    compaction: str = Field("", pattern=_NAME)


@router.get("findings", response=Page[Finding], url_name="findings", operation_id="findings")
def findings(request: HttpRequest, params: Query[FindingFilters]) -> dict[str, Any]:
    """Oldest first, whatever their status."""
    wanted = {name: value for name in ("code", "severity", "status", "compaction") if (value := getattr(params, name))}
    found = _selected(request).filter(**wanted).defer("evidence")
    found = found.order_by(F("started_at").asc(nulls_last=True), "conversation", "number")
    return paged(found, params, lambda rows: map(_fields, rows))


@router.get("findings/{id:id}", response=WholeFinding, url_name="finding", operation_id="finding")
def finding(request: HttpRequest, id: str) -> dict[str, Any]:
    """With the messages that prove it."""
    found = get_object_or_404(_selected(request), pk=id)
    return _fields(found) | {"evidence": found.evidence}


def _selected(request: HttpRequest) -> FindingQuerySet:
    return selection_of(request).with_text().findings().with_status()


def _fields(found: models.Finding) -> dict[str, Any]:
    return finding_json(found) | {
        "conversation": found.conversation_id,
        "call": found.call_id,
        "started_at": found.started_at,
        "status": found.status,
        "url": found.get_absolute_url(),
    }
