"""Finds an API error about compaction that no more specific rule explains."""

import re
from collections.abc import Iterator

from compactview.analysis.compactions.api_errors import explain
from compactview.analysis.compactions.attempts import HARMLESS_ERROR
from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding, Severity
from compactview.analysis.secrets import shorten
from compactview.analysis.timeline.steps import Step

_NAMES_COMPACTION = re.compile(
    r"\bcompaction|context[_ ]?management|\bcompact[_-]\d|\bclear_(?:tool_uses|thinking)_", re.IGNORECASE
)


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    error = step.call.error
    rejected = any(attempt.outcome == "rejected" for attempt in conversation.compactions.attempted_by(step))
    if error is None or not (rejected or _is_about_compaction(step)):
        return
    cause, fix = explain(error)
    severity: Severity = "error" if not error.is_passing else "info" if conversation.was_retried(step) else "warning"
    subject = "The compaction request" if rejected else "A request that uses compaction or context editing"
    name = " ".join(filter(None, (f"HTTP {error.status}" if error.status else "", shorten(error.code, 60))))
    speaker = "The API said" if error.is_from_api else "The client reported"
    said = f" {speaker}: “{shorten(error.message, 300)}”" if error.message else ""
    expected = conversation.compactions.expected_by(step)
    yield RuleFinding(
        message=f"{subject} failed{f' with {name}' if name else ''}: "
        f"{cause}.{said}{' A retry succeeded.' if conversation.was_retried(step) else ''}",
        fix=fix,
        severity=severity,
        cause=f"{name} {severity} {expected.id if expected else ''}",
    )


def _is_about_compaction(step: Step) -> bool:
    error = step.call.error
    if error is None or error.code == HARMLESS_ERROR:
        return False
    if error.code.startswith("compaction_") or (error.is_from_api and _NAMES_COMPACTION.search(error.message)):
        return True
    # Bedrock refuses a flag that it does not know without naming it.
    flags = step.call.betas
    may_be_ours = any(flag.startswith("compact-") for flag in flags) if flags else step.call.threshold_edit is not None
    return may_be_ours and "invalid beta flag" in error.message


RULE = Rule(
    code="compaction-rejected",
    title="Compaction rejected",
    group="swap",
    severity="error",
    finds="An error on a compaction request, or one that names compaction or context_management, that no other rule "
    "explains. A 429 or 5xx is a warning, and only information once a retry has succeeded.",
    matters="No summary was written, so the history is as long as before.",
    fix="Follow the fix that is given for the error's code.",
    check_request=check_request,
    is_last_resort=True,
)
