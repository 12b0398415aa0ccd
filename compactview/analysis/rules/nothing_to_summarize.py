"""Finds a compaction request that holds no messages to summarise."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.timeline.steps import Step


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    if not step.call.asks_for_summary or not step.complete:
        return
    spoken = (entry.message for entry in conversation.timeline.at(step.sent) if entry.message.role != "system")
    if not any(message.text.strip() or any(b.get("type") != "text" for b in message.blocks) for message in spoken):
        yield RuleFinding(message="The compaction request has no user or assistant content.", cause="empty")


RULE = Rule(
    code="nothing-to-summarize",
    title="Nothing to summarise",
    group="swap",
    severity="error",
    finds="A compaction request with no user or assistant content.",
    matters="The API rejects the request. Often the tail to keep was the whole history.",
    fix="Compact only when messages remain once the tail is set aside.",
    check_request=check_request,
    error_markers=("compaction_nothing_to_summarize",),
)
