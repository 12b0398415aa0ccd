"""Finds a context that stays above its compaction trigger without being compacted."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.timeline.steps import Step

CALLS = 3
_SERVER_CALLS = ("server_tool_use", "mcp_tool_use")


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    run: list[Step] = []
    earlier: Step | None = step
    while earlier is not None and len(run) <= CALLS and _fails_to_compact(earlier, conversation):
        run.append(earlier)
        earlier = earlier.source
    if len(run) < CALLS or step.tokens is None:
        return
    # The finding that first sees the run includes the cost of all its calls. Later ones add only their own.
    costs = [cost for each in (run if len(run) == CALLS else run[:1]) if (cost := _cost_of_excess(each)) is not None]
    carried = conversation.compactions.carried_by(step)
    yield RuleFinding(
        message=f"{CALLS} calls in a row were over the trigger of {step.call.trigger:,} tokens, "
        f"reaching {step.tokens.prompt:,}, and no compaction happened.",
        cost=sum(costs) if costs else None,
        cause=f"{step.call.trigger} {carried.id if carried else ''}",
    )


def _fails_to_compact(step: Step, conversation: AnalysedConversation) -> bool:
    tried = any(attempt.mechanism == "threshold" for attempt in conversation.compactions.attempted_by(step))
    return not tried and _excess(step) > 0


def _excess(step: Step) -> int:
    """Return by how many tokens the context exceeded the trigger, or 0 if we cannot tell."""
    trigger, tokens = step.call.trigger, step.tokens
    if not trigger or not tokens or not step.call.finished or _usage_is_cumulative(step):
        return 0
    return max(0, tokens.prompt - trigger)


def _usage_is_cumulative(step: Step) -> bool:
    """Return whether the usage adds up several rounds of server tools, and so overstates the size of the context."""
    blocks = step.call.reply.blocks if step.call.reply else []
    return len(step.reply_charges) == 1 and any(block.get("type") in _SERVER_CALLS for block in blocks)


def _cost_of_excess(step: Step) -> int | None:
    charge = step.bill.charges[step.reply_charges[-1]]
    if charge.cost is None:
        return None
    return (
        (charge.cost.input + charge.cost.cache_read + charge.cost.cache_write) * _excess(step) // charge.tokens.prompt
    )


RULE = Rule(
    code="threshold-not-firing",
    title="Threshold never fires",
    group="waste",
    severity="warning",
    finds="Three calls in a row whose context is over their trigger, with no compaction. "
    "Its cost is the share of their prompts that lies above the trigger.",
    matters="Calls succeed, and grow dearer, until the window is full.",
    fix="Check that every gateway on the way passes context_management and the beta flag on, and that the model "
    "supports it.",
    check_request=check_request,
)
