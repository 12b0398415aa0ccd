"""Finds system messages inside the conversation that a compaction removed."""

from functools import partial

from compactview.analysis.findings.definitions import Rule, SummaryAdvice
from compactview.analysis.findings.losses import lost_items
from compactview.history.calls import CLAUDE_CODE

RULE = Rule(
    code="lost-system-message",
    title="System message lost",
    group="content",
    severity="warning",
    finds="A summarised message with the role system that is not restated. One that expires by clear_at is exempt.",
    matters="It stops applying, even if the summary mentions it. Only the top-level system prompt is sent again.",
    fix="Restate it in a system message right after the first new user turn, and keep that message in the history.",
    client_fixes={CLAUDE_CODE: "Usually nothing, since Claude Code sends its own system messages again."},
    check_compaction=partial(
        lost_items,
        kind="system-message",
        one="A system message no longer applies: “{first}”",
        several="{count} system messages no longer apply, among them “{first}”",
    ),
    sorts_first=True,
    links_to_instructions=True,
    summary_advice=SummaryAdvice(
        "System messages",
        "System messages inside the conversation are removed with it. Restate each under Standing rules, word"
        " for word, and say that it came from the system.",
        order=30,
        quotes=True,
    ),
)
