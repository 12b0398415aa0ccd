"""Finds thinking blocks that the API no longer accepts after a swap."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.secrets import shorten
from compactview.analysis.timeline.steps import Step
from compactview.history.text import counted
from compactview.history.values import as_dicts, as_text

_REFUSAL = "bound to a different conversation"


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    changes = as_dicts(step.call.response.get("input_transformations"))
    stale = [change for change in changes if as_text(change.get("type")).startswith("thinking_")]
    refused = step.call.error is not None and _REFUSAL in step.call.error.message
    if not (stale or refused) or (summary := conversation.timeline.last_summary(step.sent)) is None:
        return
    what = counted(len(stale), "thinking block") if stale else "the kept thinking"
    reasons = ", ".join(dict.fromkeys(filter(None, (shorten(as_text(change.get("reason")), 60) for change in stale))))
    yield RuleFinding(
        message=f"After the swap, the API found {what} no longer valid{f' ({reasons})' if reasons else ''}.",
        cause=str(summary.position),
    )


RULE = Rule(
    code="thinking-invalidated",
    title="Thinking invalidated",
    group="swap",
    severity="warning",
    finds="The API reports dropped or mismatched thinking in a request that carries a summary.",
    matters="Thinking is bound to everything before it. Once that changes, it is dropped or the request is rejected.",
    fix="Keep the tail unchanged and right after the block, and keep system and tools the same across the swap; "
    "or remove the tail's thinking blocks.",
    check_request=check_request,
    error_markers=(_REFUSAL,),
    correction="The stale thinking is not sent.",
    correction_rebuilds_messages=True,
)
