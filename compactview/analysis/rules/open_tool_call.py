"""Finds a compaction request that ends between a tool call and its result."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.secrets import shorten
from compactview.analysis.timeline.steps import Step
from compactview.history.values import as_text


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    if not step.call.asks_for_summary:
        return
    last = next(
        (entry for entry in conversation.timeline.at(reversed(step.sent)) if entry.message.role != "system"), None
    )
    if last is None:
        return
    for tool, call in last.message.tool_calls.items():
        if tool not in last.message.tool_results:
            name = shorten(as_text(call.get("name")), 60)
            message = f"The compaction request ends on a call of {name} whose result has not been sent."
            yield RuleFinding(message=message, cause=tool, evidence=evidence([last]))
            return


RULE = Rule(
    code="open-tool-call",
    title="Compaction in the middle of a tool call",
    group="swap",
    severity="error",
    finds="A compaction request that ends on a tool call without its result.",
    matters="The API rejects the request.",
    fix="Add the tool results first, or leave the open call out of the request and keep it as the tail.",
    check_request=check_request,
    error_markers=("compaction_incomplete_turn",),
)
