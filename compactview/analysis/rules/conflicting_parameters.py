"""Finds request parameters that the API does not accept together with compaction."""

from collections.abc import Iterator

from compactview.analysis.conversations import AnalysedConversation
from compactview.analysis.findings.definitions import Rule, RuleFinding
from compactview.analysis.timeline.steps import Step
from compactview.history.calls import Call
from compactview.history.values import as_dict, as_text

MAX_INSTRUCTIONS = 16_384
MIN_TRIGGER = 50_000


def check_request(step: Step, conversation: AnalysedConversation) -> Iterator[RuleFinding]:
    if step.call.reply is None:
        signed = any(entry.is_signed for entry in conversation.timeline.blocks_sent(step))
        if found := "; ".join(conflicts(step.call, carries_signed_block=signed)):
            yield RuleFinding(message=f"The request cannot be accepted: {found}.", cause=found)


def conflicts(call: Call, *, carries_signed_block: bool) -> Iterator[str]:
    """Describe each parameter of the request that the API would reject."""
    given = call.parameters
    output = as_dict(given.get("output_config"))
    budget = as_dict(output.get("task_budget")).get("remaining") is not None
    if call.asks_for_summary:
        forbidden = {
            "context_management": given.get("context_management"),
            "stop_sequences": given.get("stop_sequences"),
            "output_config.format": output.get("format"),
            "a tool_choice that forces a tool": as_dict(given.get("tool_choice")).get("type") in ("any", "tool"),
            "task_budget.remaining": budget,
        }
        yield from (f"{name} is not allowed beside compaction" for name, present in forbidden.items() if present)
        if (length := len(as_text(as_dict(given["compaction"]).get("instructions")))) > MAX_INSTRUCTIONS:
            yield f"the instructions have {length:,} characters, and {MAX_INSTRUCTIONS:,} is the most"
    elif carries_signed_block:
        forbidden = {"a threshold compaction edit": call.threshold_edit, "task_budget.remaining": budget}
        yield from (f"{name} is not allowed beside a signed block" for name, present in forbidden.items() if present)
    if call.trigger is not None and call.trigger < MIN_TRIGGER:
        yield f"the trigger is {call.trigger:,} tokens, and {MIN_TRIGGER:,} is the least"


RULE = Rule(
    code="conflicting-parameters",
    title="Conflicting parameters",
    group="swap",
    severity="error",
    finds="A parameter that is forbidden beside compaction or a signed block, "
    "instructions of over 16,384 characters, or a trigger below 50,000.",
    matters="The API rejects the request. It usually happens when the ordinary request's parameters are reused.",
    fix="Remove or correct the parameter that is named.",
    check_request=check_request,
    error_markers=(
        "cannot be used",
        "context_management",
        "stop_sequences",
        "tool_choice",
        "output_config",
        "instructions",
        "trigger",
    ),
)
