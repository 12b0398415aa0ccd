"""Converts a logged outcome to a Messages API response. LiteLLM logs every reply in OpenAI's shape."""

import json
import re
from contextlib import suppress

from compactview.history.messages import NOT_LOGGED
from compactview.history.text import whole_words
from compactview.history.usage import REPLY_TYPES, UNLISTED
from compactview.history.values import Json, as_count, as_dict, as_dicts, as_text
from compactview.sources.credentials import REMOVED
from compactview.sources.litellm.requests import REDACTED, assistant_blocks, is_redacted, item_blocks

_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
# LiteLLM's own errors quote the caller's key and its hash, and other providers' quote theirs.
_KEY = re.compile(r"\b(?:sk-[\w.*-]+|AIza[\w-]+|[0-9a-f]{64})|(?<=API Key = )\S+|(?<=Received=)\S+")
_PROVIDERS_ERROR = re.compile(r'\{\s*"type":\s*"error"')
# The API writes no threshold summary of a smaller prompt.
_LOWEST_TRIGGER = 50_000
_UNKNOWN_REPLY = [{"type": "text", "text": NOT_LOGGED}]


def converted(payload: Json, model: str, sent: Json, *, has_request: bool) -> Json:
    """Returns the keys of an exchange record that tell the outcome."""
    metadata, logged = as_dict(payload.get("metadata")), as_dict(payload.get("response"))
    counts = as_dict(logged.get("usage") if "choices" in logged else None) or as_dict(metadata.get("usage_object"))
    usage = _usage(counts or as_dict(logged.get("usage") or payload.get("usage")) or payload)
    if "failure" in (payload.get("status"), metadata.get("status")):
        return _failure(payload, {"model": model} | ({"usage": usage} if any(map(usage.get, _COUNTS)) else {}))
    response: Json = {"id": logged.get("id") or payload.get("id") or payload.get("request_id"), "type": "message"}
    response |= {"role": "assistant", "model": model, **_reply(logged)}
    blocks, asks_for_summary = response["content"], sent.get("compaction") is not None
    if is_redacted(sent) or any(block.get("text") == REDACTED for block in blocks):
        response["content"] = blocks = _without_text(blocks)
    elif blocks is _UNKNOWN_REPLY and has_request:
        # A made-up reply would be taken for the real one, and so for a failure to write a summary.
        return {"response": {"id": response["id"], "type": "message", "model": model, "usage": usage}}
    if is_signed_summary(response) or (len(blocks) == 1 and _is_block(blocks[0]) and not asks_for_summary):
        response["stop_reason"] = "compaction"
    # A streamed call has only the sum of its iterations. Older releases have only the reply's, and so no summary's.
    if "iterations" not in usage and blocks != _UNKNOWN_REPLY and any(map(usage.get, _COUNTS)):
        if asks_for_summary or response["stop_reason"] == "compaction":
            usage = _with_iterations(usage, [usage | {"type": "compaction"}])
        elif any(map(_is_block, blocks)) and _counts_summary(payload, usage):
            usage |= {"iterations": [usage | {"type": UNLISTED}]}
    return {"response": response | {"usage": usage}}


def is_signed_summary(response: Json) -> bool:
    return any(_is_block(block) and block.get("signature") for block in as_dicts(response.get("content")))


def _counts_summary(payload: Json, usage: Json) -> bool:
    """A payload names no release, but those that have a `session_id` all add up the iterations. Every row has one."""
    prompt = sum(_count(usage.get(name)) for name in _COUNTS if name != "output_tokens")
    return prompt >= _LOWEST_TRIGGER or ("session_id" in payload and "request_id" not in payload)


def _is_block(block: Json) -> bool:
    return block.get("type") == "compaction"


def _reply(logged: Json) -> Json:
    if isinstance(logged.get("content"), list):
        return {"content": as_dicts(logged["content"]), "stop_reason": logged.get("stop_reason")}
    if "output" in logged:
        blocks = [block for item in as_dicts(logged["output"]) for block in item_blocks(item)]
        return {"content": blocks, "stop_reason": "end_turn"}
    if not (choices := as_dicts(logged.get("choices"))):
        return {"content": _UNKNOWN_REPLY, "stop_reason": None}
    message = as_dict(choices[0].get("message")) or {"content": choices[0].get("text")}
    blocks, extra = assistant_blocks(message), as_dict(message.get("provider_specific_fields"))
    if "compaction_start" in extra and blocks and _is_block(blocks[0]) and not blocks[0].get("content"):
        # In a stream the block starts empty, and LiteLLM keeps its text elsewhere.
        delta = as_dict(extra.get("compaction_delta"))
        blocks[0] = blocks[0] | {"content": delta.get("content") if delta else NOT_LOGGED}
    reason = as_text(choices[0].get("finish_reason"))
    edits = {"context_management": extra["context_management"]} if extra.get("context_management") else {}
    return {"content": blocks, "stop_reason": _STOP_REASONS.get(reason, reason or None), **edits}


def _without_text(blocks: list[Json]) -> list[Json]:
    """LiteLLM's redaction misses the summary. A team that turned it on does not want that stored either."""
    summaries = [
        {"type": "compaction", "content": block.get("content") and NOT_LOGGED, "signature": block.get("signature")}
        for block in filter(_is_block, blocks)
    ]
    return summaries + (_UNKNOWN_REPLY if len(blocks) > len(summaries) else [])


def _usage(counts: Json) -> Json:
    """OpenAI's `prompt_tokens` include the cached ones. Anthropic's `input_tokens` do not."""
    if "prompt_tokens" not in counts and "input_tokens_details" not in counts:
        return {
            name: counts[name] for name in (*_COUNTS, "cache_creation", "iterations") if counts.get(name) is not None
        }
    details = as_dict(counts.get("prompt_tokens_details") or counts.get("input_tokens_details"))
    read = _count(counts.get("cache_read_input_tokens"), details.get("cached_tokens"))
    written = _count(
        counts.get("cache_creation_input_tokens"),
        details.get("cache_write_tokens"),
        details.get("cache_creation_tokens"),
    )
    prompt = _count(counts.get("prompt_tokens"), counts.get("input_tokens"))
    # Older versions left the written tokens out of `prompt_tokens`.
    plain = prompt - read - written if prompt >= read + written else max(0, prompt - read)
    output = _count(counts.get("completion_tokens"), counts.get("output_tokens"))
    usage: Json = dict(zip(_COUNTS, (plain, output, read, written), strict=True))
    if lives := as_dict(details.get("cache_creation_token_details")):
        usage["cache_creation"] = lives
    usage |= {name: counts[name] for name in ("service_tier", "speed", "inference_geo") if as_text(counts.get(name))}
    if searches := _count(as_dict(counts.get("server_tool_use")).get("web_search_requests")):
        usage["server_tool_use"] = {"web_search_requests": searches}
    iterations = as_dicts(counts.get("iterations"))
    return _with_iterations(usage, iterations) if iterations else usage


def _with_iterations(usage: Json, iterations: list[Json]) -> Json:
    """LiteLLM's totals are of all iterations. The API's own are only of those for the reply."""
    replies = [each for each in iterations if each.get("type") in REPLY_TYPES]
    return (
        usage | {name: sum(_count(each.get(name)) for each in replies) for name in _COUNTS} | {"iterations": iterations}
    )


def _count(*values: object) -> int:
    return next(filter(None, map(as_count, values)), 0)


def _failure(payload: Json, response: Json) -> Json:
    details = as_dict(payload.get("error_information") or as_dict(payload.get("metadata")).get("error_information"))
    message = _KEY.sub(REMOVED, as_text(details.get("error_message")) or as_text(payload.get("error_str")))
    reason = whole_words(message, 2000) or "LiteLLM logged no reason."
    error = {"type": as_text(details.get("error_class")), "message": reason}
    if match := _PROVIDERS_ERROR.search(message):
        with suppress(ValueError, RecursionError):
            error = as_dict(json.JSONDecoder().raw_decode(message, match.start())[0].get("error")) or error
    return {
        "response": response | {"type": "error", "error": error},
        "status": details.get("error_code"),
        "request_id": as_text(details.get("error_provider_request_id")),
    }
