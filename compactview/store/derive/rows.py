"""The analysis of a conversation as rows of the derived tables."""

from collections.abc import Iterator
from datetime import datetime

from compactview.analysis.compactions.compaction import AnalysedCompaction, CompactionIndex
from compactview.analysis.compactions.files import file_fates
from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.costs.payoffs import Payoff
from compactview.analysis.findings.definitions import SEVERITIES, RuleFinding
from compactview.analysis.timeline.steps import Step
from compactview.history.calls import ApiError
from compactview.history.records import MAX_PROJECT_NAME
from compactview.history.text import clean, one_line
from compactview.history.values import public_id
from compactview.store.database.bulk import Row
from compactview.store.derive import tags
from compactview.store.models.derived import SLOT_SECONDS, UsageIteration


def conversation(found: AnalysedConversation, project: int, record_group: int) -> Row:
    first = found.steps[0].call
    overview = found.overview
    return {
        "id": found.id,
        "project_id": project,
        "record_group_id": record_group,
        "title": found.title,
        "label": one_line(overview.label),
        "user": one_line(overview.user),
        "sessions": tags.pack_lines(map(one_line, overview.sessions)),
        "repository": one_line(overview.repository, MAX_PROJECT_NAME),
        "model": one_line(overview.model),
        "started_at": first.started_at,
        "last_call_at": overview.last_call_at,
        "sequence": 0 if first.started_at else first.records[0],
        "message_count": len(found.timeline.entries),
        "compaction_count": sum(attempt.mechanism != "context-edit" for attempt in found.compactions),
        "from_transcript": first.reconstructed,
        "client": first.client,
        "purged": "whole" if overview.textless_calls == len(found.steps) else "part" if overview.lacks_text else "",
        "context_kinds": list(found.context.kinds),
        **found.totals.columns(),
    }


def call(step: Step, found: AnalysedConversation) -> Row:
    made, tokens = step.call, step.tokens
    return {
        "id": step.id,
        "conversation_id": found.id,
        "step": step.number,
        "number": step.ordinal,
        "is_recorded": made.is_recorded,
        "agent": one_line(made.agent),
        "started_by_call": public_id(made.project, made.started_by.call) if made.started_by else "",
        "started_by_tool": one_line(made.started_by.id) if made.started_by else "",
        "unrecorded_subagents": made.unrecorded_subagents,
        "system_prompt": made.preamble.key if made.preamble and made.exchange is None else b"",
        "file": clean(made.origin.file),
        "record_id": made.exchange,
        "line": made.origin.line,
        "started_at": made.started_at,
        "model": one_line(made.model),
        "stop_reason": one_line(made.stop_reason),
        "error": _describe(made.error) if made.error else "",
        "summarises": step.summarises,
        "branches": found.starts_branch(step),
        "complete": step.complete,
        "sent": step.sent,
        "seen": step.seen,
        "reply": step.reply,
        "cleared": step.cleared,
        "context_tokens": tokens.prompt if tokens and step.ordinary else None,
        "context_parts": _context_parts(step, found),
        "trigger": made.trigger,
        "cost": step.bill.total,
        "top_level_cost": step.bill.top_level,
        "lower_bound": made.usage is not None and not made.usage.final,
        "tags": tags.pack(made.tags),
    }


def _context_parts(step: Step, found: AnalysedConversation) -> list[int]:
    prompts = found.context.prompts_of(step)
    by_kind = prompts[max(prompts)].contents.by_kind if prompts and step.ordinary else {}
    parts = [by_kind.get(kind, 0) for kind in found.context.kinds]
    while parts and not parts[-1]:
        parts.pop()
    return parts


def entries(step: Step, conversation_id: str) -> Iterator[Row]:
    agent = one_line(step.call.agent)
    unread = (entry for entry in step.trailing if entry.step_number == step.number)
    for index, entry in enumerate([*step.entries, *unread]):
        yield {
            "conversation_id": conversation_id,
            "position": entry.position,
            "call_id": step.id,
            "index": index,
            "agent": agent,
            "blobs": entry.message.key,
            "part": entry.message.part,
            "voice": "summary" if entry.is_summary else entry.message.voice,
            "is_reply": entry.is_reply,
            "revises": entry.revises.position if entry.revises else None,
        }


def iterations(step: Step, found: AnalysedConversation) -> Iterator[Row]:
    for index, (charge, explained) in enumerate(zip(step.bill.charges, found.causes.of(step), strict=True)):
        yield {
            "conversation_id": found.id,
            "call_id": step.id,
            "index": index,
            "slot": slot(step.call.started_at),
            "type": one_line(charge.type),
            "purpose": purpose(step, index, found.compactions),
            "model": one_line(charge.model),
            **charge.tokens._asdict(),
            "cost": charge.total,
            "rebuild_cost": rebuild_cost(step, index, found.compactions),
            "break_reason": explained.break_reason,
            **explained.causes.columns(),
        }


def purpose(step: Step, index: int, compactions: CompactionIndex) -> str:
    """Returns what one of the step's charges paid for: a reply, a summary or a summary that failed."""
    attempt = next((attempt for attempt in compactions.attempted_by(step) if index in attempt.charges), None)
    if attempt is not None and attempt.outcome == "no-summary":
        return UsageIteration.Purpose.FAILED_SUMMARY.value
    if attempt is not None or step.summarises or step.bill.charges[index].type == "compaction":
        return UsageIteration.Purpose.SUMMARY.value
    return UsageIteration.Purpose.REPLY.value


def rebuild_cost(step: Step, index: int, compactions: CompactionIndex) -> int:
    """Returns the part of one charge that wrote a summarised context to the cache for the first time."""
    for found in (compactions.carried_by(step), *compactions.attempted_by(step)):
        if found is not None and found.summary is not None and found.first_reading == (step, index):
            return found.rebuild_cost or 0
    return 0


def compaction(found: AnalysedCompaction, number: int, conversation: AnalysedConversation) -> Row:
    next_request = found.next_request
    return {
        "id": found.id,
        "conversation_id": conversation.id,
        "number": number,
        "call_id": found.step.id,
        "started_at": found.step.call.started_at,
        "slot": slot(found.step.call.started_at),
        "kind": found.kind,
        "outcome": found.outcome,
        "stop_reason": one_line(found.stop_reason),
        "instructions": clean(found.instructions),
        "messages_replaced": found.messages_replaced,
        "messages_kept": found.messages_kept,
        "tokens_before": found.tokens_before,
        "tokens_before_is_estimate": found.tokens_before_is_estimate,
        "tokens_after": found.tokens_after,
        "parts_before": conversation.context.before(found, conversation.causes),
        "parts_after": conversation.context.after(found),
        "cost": found.cost,
        "rebuild_cost": found.rebuild_cost,
        "paid_by_id": found.payer.id,
        "estimate_low": found.estimate_low,
        "estimate_high": found.estimate_high,
        "estimate_likely": found.estimate_likely,
        "is_in_unlisted_usage": found.is_in_unlisted_usage,
        "trigger": one_line(found.step.call.boundary.trigger) if found.step.call.boundary else "",
        "files": file_fates(found),
        "position": found.block.position if found.block else found.step.reply_position,
        "block": found.block.position if found.block else None,
        "swapped": found.swapped,
        "replaced": found.replaced,
        "kept": found.kept,
        "uncertain": found.uncertain,
        "before": found.context_before,
        "after": found.context_after,
        "next_call_id": next_request.id if next_request else None,
    }


def payoff(found: Payoff) -> Row:
    figures = ("dropped", "floor", "summary_cost", "rebuild_cost", "saving", "net", "calls", "break_even", "necessary")
    curve = [list(point) for point in dict([*found.curve, (found.calls, found.net)]).items()]
    row = {name: getattr(found, name) for name in figures}
    return {"compaction_id": found.compaction.id, **row, "curve": curve, "swap": list(found.swap)}


def finding(found: RuleFinding, number: int, conversation_id: str) -> Row:
    assert found.step is not None
    assert found.severity is not None
    return {
        "id": found.id,
        "conversation_id": conversation_id,
        "number": number,
        "call_id": found.step.id,
        "compaction_id": found.compaction_id,
        "started_at": found.step.call.started_at,
        "code": found.code,
        "severity": found.severity,
        "rank": SEVERITIES.index(found.severity),
        "message": found.message,
        "fix": found.fix,
        "file": clean(found.file),
        "line": found.line,
        "cost": found.cost,
        "evidence": found.evidence,
    }


def slot(moment: datetime | None) -> int | None:
    return None if moment is None else int(moment.timestamp()) // SLOT_SECONDS


def _describe(error: ApiError) -> str:
    kind = " ".join(filter(None, (f"HTTP {error.status}" if error.status else "", error.code or error.type)))
    return one_line(": ".join(filter(None, (kind, error.message))) or "failed", 1000)
