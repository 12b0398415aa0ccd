"""Chooses the parameters other than `messages` for a rebuilt request, and the beta flags that it needs."""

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
# For a session that got no reply, since only replies name their model.
DEFAULT_MODEL = "claude-sonnet-5-5"
_THREADS_BETA = "message-threads-"
# These concern one call or its transport, or name something that the server has since forgotten.
_NOT_REUSED = frozenset(
    {"compaction", "thread", "diagnostics", "stream", "betas", "anthropic_beta", "anthropic_version"}
)


def parameters_step(step: Step) -> Step:
    """Return the latest step whose parameters can be reused.

    Requests for a summary have special ones and are skipped.
    """
    return next((earlier for earlier in lineage(step) if not earlier.summarises), step)


def parameters_of(step: Step, *, signed: bool) -> tuple[Json, list[str]]:
    """Return every parameter but `messages`, and notes that tell the user what was changed.

    `signed` says whether the request will carry a signed compaction block, which rules some parameters out.
    """
    call, preamble = step.call, preamble_step(step).call.preamble
    given = {name: value for name, value in call.parameters.items() if name not in _NOT_REUSED and value is not None}
    model = as_text(given.get("model")) or call.model or (DEFAULT_MODEL if call.is_unanswered else "")
    if not model:
        raise CannotResume("The recording does not say which model was used.")
    result = {"model": model, "max_tokens": DEFAULT_MAX_TOKENS} | given | {"model": model}
    result |= preamble.body if preamble else {}
    notes = [f"The session got no reply and names no model, so {model} is filled in."] if call.is_unanswered else []
    if call.exchange is None:
        lacks = "gives the system prompt but no tools" if preamble else "holds neither the system prompt nor the tools"
        notes.append(f"A transcript {lacks}. Add your own, and set max_tokens.")
    container_id = ("container",) if isinstance(given.get("container"), str) else ("container", "id")
    if _remove_field(result, *container_id):
        notes.append("The container's id is left out, since containers expire.")
    if given.get("mcp_servers"):
        notes.append("Credentials are never stored: add the MCP servers' tokens again.")
    if signed and _remove_field(result, "output_config", "task_budget", "remaining"):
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


def _remove_field(value: Json, name: str, *inner: str) -> bool:
    """Remove a nested field and return whether it was there.

    Inner objects are copied, so the recording is unchanged.
    """
    if not inner:
        return value.pop(name, None) is not None
    copy = dict(as_dict(value.get(name)))
    if not _remove_field(copy, *inner):
        return False
    value[name] = copy
    return True


def betas_for(body: Json, recorded: Call) -> list[str]:
    """Return the beta flags that the body needs, followed by those that the client sent."""
    sent = [flag for flag in recorded.betas or () if not flag.startswith(_THREADS_BETA)]
    return list(dict.fromkeys([*_required_betas(body, sent), *sent]))


def _required_betas(body: Json, sent: Sequence[str]) -> Iterator[str]:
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
