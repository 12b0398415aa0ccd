"""Finds a thread whose clearing of old results keeps rewriting the prompt cache, for more than it saves."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.timeline.steps import Step
from compactview.history.calls import CLAUDE_CODE, OPENCODE
from compactview.pricing.money import dollars

_LEAST_REWRITES = 3


def check_step(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    balance = conversation.clearings.begun_by(step)
    if balance is None or balance.rewrites < _LEAST_REWRITES:
        return
    # The latest clearing may not have had the time to pay, so the earlier ones alone must outweigh the whole saving.
    if balance.paid - balance.last_paid <= balance.saved:
        return
    yield RuleFinding(
        message=f"The {'API' if step.call.applied_edits else 'client'} cleared old results {balance.rewrites:,} times, "
        f"and each time the cache had to be written again. That cost {dollars(balance.paid)}, and the shorter prompts "
        f"saved about {dollars(balance.saved)}.",
        cost=balance.paid - balance.saved,
    )


RULE = Rule(
    code="cache-churn",
    title="Clearing keeps rewriting the cache",
    group="waste",
    severity="warning",
    finds="Three or more clearings of old tool results or thinking, by the client or the API, whose cache writes cost "
    "more than the shorter prompts have saved since. Its cost is the difference.",
    matters="Everything after a cleared result is written to the cache again, at many times the price of reading it. "
    "Clearing a little on every call pays that each time.",
    fix="Clear seldom and much at once. With the API's context editing, raise `trigger` and set `clear_at_least`.",
    client_fixes={
        CLAUDE_CODE: "Claude Code clears old results by itself when its context is nearly full. "
        "Run `/compact` earlier.",
        OPENCODE: "Set `compaction.prune` to false in OpenCode's configuration.",
    },
    check_step=check_step,
)
