"""The request's other parameters, and the beta flags that it needs."""

from collections.abc import Iterator, Sequence

from compactview.analysis.rules.beta_missing import ON_DEMAND, THRESHOLD
from compactview.analysis.rules.conflicting_parameters import MIN_TRIGGER
from compactview.analysis.timeline.steps import Step
from compactview.history.calls import Call
from compactview.history.messages import block_type
from compactview.history.values import Json, as_dict, as_dicts, as_text
from compactview.repair.resume.last_call import CannotResume, lineage, preamble_step
from compactview.repair.resume.lost_items import TOOL_CHANGES
from compactview.repair.resume.turns import blocks

DEFAULT_MAX_TOKENS = 16_000
_THREADS = "message-threads-"
# These concern one call or its transport, or name something that the server has since forgotten.
_SPENT = frozenset({"compaction", "thread", "diagnostics", "stream", "betas", "anthropic_beta", "anthropic_version"})


def parameters_step(step: Step) -> Step:
    """The call whose parameters to reuse. A request for a summary has its own, and so has none of the forbidden."""
    return next((earlier for earlier in lineage(step) if not earlier.summarises), step)


def parameters_of(step: Step, *, signed: bool) -> tuple[Json, list[str]]:
    """Everything but `messages`, and what there is to say about it."""
    call, preamble = step.call, preamble_step(step).call.preamble
    given = {name: value for name, value in call.parameters.items() if name not in _SPENT and value is not None}
    model = as_text(given.get("model")) or call.model
    if not model:
        raise CannotResume("The recording does not say which model was used.")
    result = {"model": model, "max_tokens": DEFAULT_MAX_TOKENS} | given | {"model": model}
    result |= preamble.body if preamble else {}
    notes = []
    if call.exchange is None:
        notes.append("A transcript holds neither the system prompt nor the tools. Add your own, and set max_tokens.")
    if _drop(result, "container") if isinstance(given.get("container"), str) else _drop(result, "container", "id"):
        notes.append("The container's id is left out, since containers expire.")
    if given.get("mcp_servers"):
        notes.append("Credentials are never stored: add the MCP servers' tokens again.")
    if signed and _drop(result, "output_config", "task_budget", "remaining"):
        notes.append("task_budget.remaining is left out: it is not allowed beside a signed block.")
    if edit := call.threshold_edit:
        edits = [other for other in call.edits if other is not edit]
        if signed:
            notes.append("The threshold compaction edit is left out: it is not allowed beside a signed block.")
        elif (call.trigger or MIN_TRIGGER) < MIN_TRIGGER:
            edits.append(edit | {"trigger": {"type": "input_tokens", "value": MIN_TRIGGER}})
            notes.append(f"The trigger is raised to {MIN_TRIGGER:,} tokens, the least that the API takes.")
        else:
            edits = call.edits
        result["context_management"] = as_dict(given["context_management"]) | {"edits": edits}
        if not edits:
            del result["context_management"]
    return result, notes


def _drop(value: Json, name: str, *inner: str) -> bool:
    """Removes a nested field, copying what lies on the way to it. False if it was not there."""
    if not inner:
        return value.pop(name, None) is not None
    copy = dict(as_dict(value.get(name)))
    if not _drop(copy, *inner):
        return False
    value[name] = copy
    return True


def betas_for(body: Json, recorded: Call) -> list[str]:
    """The flags that the client sent, and those that this request cannot do without."""
    sent = [flag for flag in recorded.betas or () if not flag.startswith(_THREADS)]
    return list(dict.fromkeys([*_needed(body, sent), *sent]))


def _needed(body: Json, sent: Sequence[str]) -> Iterator[str]:
    for edit in as_dicts(as_dict(body.get("context_management")).get("edits")):
        yield THRESHOLD if as_text(edit.get("type")).startswith("compact_") else "context-management-2025-06-27"
    if as_dict(body.get("output_config")).get("task_budget"):
        yield "task-budgets-2026-03-13"
    for message in body["messages"]:
        if message.get("clear_at"):
            yield "mid-conversation-system-clear-at-2026-08-21"
        if message.get("output_config"):
            yield "mid-conversation-output-config-2026-07-01"
        for block in blocks(message):
            if block_type(block) == "compaction":
                yield ON_DEMAND if block.get("signature") else THRESHOLD
            elif block_type(block) in TOOL_CHANGES and not any(flag.startswith("inline-tools-") for flag in sent):
                yield "mid-conversation-tool-changes-2026-07-01"
