"""What the API refuses, and the signatures by which it knows its own blocks."""

import hashlib
import hmac
import json

ON_DEMAND = "compact-2026-09-04"
THRESHOLD = "compact-2026-01-12"
THRESHOLD_EDIT = "compact_20260112"
ERROR_CODES = {
    "compaction_block_misplaced": 400,
    "compaction_block_ambiguous": 400,
    "compaction_signature_invalid": 400,
    "compaction_content_mismatch": 400,
    "compaction_tool_changes_mismatch": 400,
    "compaction_incomplete_turn": 400,
    "compaction_nothing_to_summarize": 400,
    "compaction_too_many_tool_references": 400,
    "compaction_unavailable": 529,
}
# The real limit is unpublished.
MAX_TOOL_REFERENCES = 100

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_BLOCK_FIELDS = {"type", "content", "signature", "encrypted_content", "tool_changes", "cache_control"}


class Refusal(Exception):
    def __init__(self, message, code=None, status=None):
        self.status = status or ERROR_CODES.get(code, 400)
        error = {"type": _ERROR_TYPES.get(self.status, "api_error"), "message": message}
        self.body = {"type": "error", "error": error | ({"details": {"error_code": code}} if code else {})}


def digest(value):
    return hmac.new(b"fake", json.dumps(value, sort_keys=True).encode(), hashlib.sha256).hexdigest()[:16]


def sign(block, nonce):
    parts = [nonce, digest(block["content"]), digest(block.get("tool_changes") or None)]
    return ".".join([*parts, digest([parts, block.get("encrypted_content")])])


def blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def of_type(messages, *types):
    return [block for message in messages for block in blocks(message) if block["type"] in types]


def threshold_edit(body):
    edits = (body.get("context_management") or {}).get("edits") or []
    return next((edit for edit in edits if edit["type"] == THRESHOLD_EDIT), None)


def trigger(edit):
    return (edit.get("trigger") or {}).get("value", 150_000)


def effective(messages):
    """The history that the model reads: from the last block that has content."""
    for i in reversed(range(len(messages))):
        content = blocks(messages[i])
        for j in reversed(range(len(content))):
            if content[j]["type"] == "compaction" and content[j].get("content"):
                return [messages[i] | {"content": content[j:]}, *messages[i + 1 :]]
    return messages


def validate(body, messages, betas):
    _check_parameters(body, messages, betas)
    _check_blocks(messages, betas)
    if body.get("compaction"):
        _check_range(messages)
    elif not messages:
        raise Refusal("messages: at least one message is required")
    _check_tool_pairs(effective(messages))


def _check_parameters(body, messages, betas):
    output, edit = body.get("output_config") or {}, threshold_edit(body)
    remaining = (output.get("task_budget") or {}).get("remaining") is not None
    if compaction := body.get("compaction"):
        if ON_DEMAND not in betas:
            raise Refusal(f"compaction: this parameter requires anthropic-beta: {ON_DEMAND}")
        forbidden = {
            "context_management": body.get("context_management"),
            "stop_sequences": body.get("stop_sequences"),
            "output_config.format": output.get("format"),
            "tool_choice": (body.get("tool_choice") or {}).get("type") in ("any", "tool"),
            "output_config.task_budget.remaining": remaining,
        }
        for name, present in forbidden.items():
            if present:
                raise Refusal(f"{name} cannot be used together with compaction")
        if len(compaction.get("instructions") or "") > 16_384:
            raise Refusal("compaction.instructions: String should have at most 16384 characters")
    if edit and THRESHOLD not in betas:
        raise Refusal(f"context_management.edits: {THRESHOLD_EDIT} requires anthropic-beta: {THRESHOLD}")
    if edit and trigger(edit) < 50_000:
        raise Refusal("context_management.edits.0.trigger.value: Input should be greater than or equal to 50000")
    if (edit or remaining) and any(block.get("signature") for block in of_type(messages, "compaction")):
        name = THRESHOLD_EDIT if edit else "output_config.task_budget.remaining"
        raise Refusal(f"{name} cannot be used together with a signed compaction block")


def _check_blocks(messages, betas):
    placed = [
        (f"messages.{i}.content.{j}", message["role"], block)
        for i, message in enumerate(messages)
        for j, block in enumerate(blocks(message))
        if block["type"] == "compaction"
    ]
    for path, _, block in placed:
        if ON_DEMAND not in betas and (block.get("signature") or THRESHOLD not in betas):
            raise Refusal(f"{path}: Input tag 'compaction' found using 'type' does not match any of the expected tags")
        if foreign := sorted(block.keys() - _BLOCK_FIELDS):
            raise Refusal(f"{path}.compaction.{foreign[0]}: Extra inputs are not permitted")
        if block.get("content") == "":
            raise Refusal(f"{path}.compaction.content: String should have at least 1 character")
    for path, role, block in placed:
        if not block.get("signature"):
            continue
        if sum(bool(other.get("content")) for _, _, other in placed) > 1:
            raise Refusal("messages: more than one compaction block", "compaction_block_ambiguous")
        if path != "messages.0.content.0" or role == "system":
            raise Refusal(f"{path}: the compaction block must come first", "compaction_block_misplaced")
        *parts, seal = block["signature"].split(".")
        if seal != digest([parts, block.get("encrypted_content")]):
            raise Refusal(f"{path}: the signature is not valid", "compaction_signature_invalid")
        if parts[1] != digest(block.get("content")):
            raise Refusal(f"{path}: the content does not match its signature", "compaction_content_mismatch")
        if parts[2] != digest(block.get("tool_changes") or None):
            raise Refusal(f"{path}: tool_changes does not match its signature", "compaction_tool_changes_mismatch")


def _check_range(messages):
    turns = [message for message in messages if message["role"] != "system" and message["content"]]
    if not turns:
        raise Refusal("messages: there is nothing to summarize", "compaction_nothing_to_summarize")
    if of_type(turns[-1:], "tool_use") or blocks(turns[-1])[-1]["type"] == "server_tool_use":
        raise Refusal("messages: the last assistant turn is not finished", "compaction_incomplete_turn")
    if len({digest(change) for change in of_type(messages, "tool_addition", "tool_removal")}) > MAX_TOOL_REFERENCES:
        raise Refusal("messages: too many distinct tools", "compaction_too_many_tool_references")


def _check_tool_pairs(messages):
    waiting, running = set(), set()
    for i, message in enumerate(messages):
        for j, block in enumerate(blocks(message)):
            if block["type"] != "tool_result":
                continue
            if block["tool_use_id"] not in waiting | running:
                raise Refusal(
                    f"messages.{i}.content.{j}: unexpected `tool_use_id` found in `tool_result` blocks: "
                    f"{block['tool_use_id']}. Each `tool_result` block must have a corresponding `tool_use` block "
                    "in the previous message."
                )
            waiting.discard(block["tool_use_id"])
            (running.add if block.get("status") == "running" else running.discard)(block["tool_use_id"])
        turn_ends = i + 1 == len(messages) or messages[i + 1]["role"] != message["role"]
        if waiting and message["role"] == "user" and turn_ends:
            raise Refusal(f"messages.{i}: `tool_use` ids were found without `tool_result` blocks: {min(waiting)}")
        waiting |= {block["id"] for block in of_type([message], "tool_use")}
