"""Finds a compaction request whose history was already too long for the context window."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.timeline.steps import Step
from compactview.history.calls import CLAUDE_CODE

_TOO_LONG = ("prompt is too long", "Input is too long", "exceed context limit")


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    error = step.call.error
    if step.call.asks_for_summary and error and error.is_refusal and any(text in error.message for text in _TOO_LONG):
        carried = conversation.compactions.carried_by(step)
        yield RuleFinding(
            message="The history no longer fitted the window when its summary was asked for. The attempt was not "
            "billed.",
            cost=0,
            cause=carried.id if carried else "start",
        )


RULE = Rule(
    code="compacted-too-late",
    title="Compacted too late",
    group="waste",
    severity="error",
    finds="A compaction request that was rejected because the history no longer fitted the window.",
    matters="The history can be neither continued nor summarised whole.",
    fix="Compact well below the window. To rescue this one, summarise its older part and keep the rest as a tail.",
    client_fixes={CLAUDE_CODE: "Use `/rewind` to go back a few messages, and run `/compact` from there."},
    check_request=check_request,
    error_markers=_TOO_LONG,
    resume_warning="The history no longer fitted the window. Compact its older part before you go on.",
)
