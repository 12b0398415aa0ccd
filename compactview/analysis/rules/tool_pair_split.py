"""Finds a tool result that was kept although its tool call was summarised."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding, evidence
from compactview.analysis.secrets import shorten
from compactview.analysis.timeline.steps import Step


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    timeline = conversation.timeline
    summary = timeline.last_summary(step.sent) if step.complete else None
    if summary is None:
        return
    # Only new messages, and those that follow a gap in the history, can have been parted from their tool call.
    candidates = {start for start, _ in step.seen.runs} | {
        entry.position for entry in step.entries if not entry.is_reply
    }
    for entry in timeline.at(sorted(candidates)):
        for tool in entry.message.tool_results if entry.message.role == "user" else ():
            if not any(tool in other.message.tool_calls for other in timeline.at(reversed(step.sent))):
                yield RuleFinding(
                    message=f"After the swap, the result of {shorten(tool, 60)} has no tool call.",
                    cause=tool,
                    evidence=evidence([entry]),
                )
                return


RULE = Rule(
    code="tool-pair-split",
    title="Tool result without its call",
    group="swap",
    severity="error",
    finds="A tool result after the swap whose call was summarised away.",
    matters="The API rejects the request.",
    fix="Cut the history before the assistant message that makes the call, or after its result.",
    check_request=check_request,
    error_markers=("tool_use_id", "tool_result"),
    shows_request=True,
    correction="Each tool call is followed by its result.",
    correction_rebuilds_messages=True,
    resume_restores="tail",
)
