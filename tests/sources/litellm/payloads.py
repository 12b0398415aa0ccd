"""Spells the builders' calls as LiteLLM logs them."""

import json
import uuid
from datetime import UTC, datetime

KEY_HASH = "ab12" * 16
HEADER = "only-in-a-header"
_FINISH_REASONS = {"end_turn": "stop", "tool_use": "tool_calls", "compaction": "length", "max_tokens": "length"}
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def payload(record, *, stream=False, **fields):
    """A call to `/v1/messages`."""
    request, response = record["request"], record["response"]
    started = datetime.fromisoformat(record["started_at"]).timestamp()
    metadata = {
        "user_api_key_hash": KEY_HASH,
        "user_api_key_user_id": "dev-7",
        "user_api_key_team_alias": "ovens",
        "requester_custom_headers": {"x-internal": HEADER},
    }
    logged = {
        "id": response.get("id") or str(uuid.uuid4()),
        "trace_id": str(uuid.uuid4()),
        "session_id": "",
        "call_type": "anthropic_messages",
        "startTime": started,
        "endTime": started + 2,
        "model": f"anthropic/{request['model']}",
        "custom_llm_provider": "anthropic",
        "metadata": metadata,
        "request_tags": ["stage:test", f"X-Internal: {HEADER}"],
        "messages": request["messages"],
        "model_parameters": {name: value for name, value in request.items() if name not in ("messages", "system")},
    }
    if "error" in response:
        message = f"litellm.APIError: AnthropicError - {json.dumps(response)}\n\nNo fallback."
        error = {"error_code": str(record["status"]), "error_class": "APIError", "error_message": message}
        return logged | {"status": "failure", "response": {}, "error_information": error} | fields
    metadata["usage_object"] = usage = _usage(response["usage"], stream)
    choice = {"finish_reason": _FINISH_REASONS[response["stop_reason"]], "message": chat_reply(response, stream)}
    response = {"id": response["id"], "model": "an-alias", "choices": [choice], "usage": usage}
    return logged | {"status": "success", "response": response} | fields


def chat_reply(response, stream=False):
    of_type = {
        kind: [b for b in response["content"] if b["type"] == kind] for kind in ("text", "tool_use", "compaction")
    }
    extra = {"compaction_blocks": of_type["compaction"] or None}
    if stream and of_type["compaction"] and not of_type["compaction"][0].get("signature"):
        empty = {"type": "compaction", "content": None}
        delta = {"type": "compaction_delta", "content": of_type["compaction"][0]["content"]}
        extra = {"compaction_blocks": [empty], "compaction_start": empty, "compaction_delta": delta}
    calls = [
        {
            "id": call["id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": json.dumps(call["input"])},
        }
        for call in of_type["tool_use"]
    ]
    content = "".join(block["text"] for block in of_type["text"]) or None
    return {"role": "assistant", "content": content, "tool_calls": calls or None, "provider_specific_fields": extra}


def of_old_release(record):
    """It has no session, and only the usage at the top of the response, which leaves out any summary's."""
    usage = {name: count for name, count in record["response"]["usage"].items() if name != "iterations"}
    logged = payload(record | {"response": record["response"] | {"usage": usage}}, stream=True)
    return {name: value for name, value in logged.items() if name != "session_id"}


def passed_through(record, **options):
    messages = [{"role": "user", "content": json.dumps(record["request"])}]
    fields = {"call_type": "pass_through_endpoint", "api_base": "https://api.example/v1/messages"}
    return payload(record, messages=messages, model_parameters={}, **fields, **options)


def redacted(record, **fields):
    logged = payload(record, messages=[{"role": "user", "content": "redacted-by-litellm"}], **fields)
    for choice in logged["response"].get("choices", ()):
        choice["message"]["content"] = choice["message"]["content"] and "redacted-by-litellm"
    return logged


def row(record, *, with_text=True):
    """A row of the spend logs, with its JSON columns as text."""
    logged = payload(record)
    metadata = logged["metadata"] | {"error_information": logged.get("error_information")}
    request = record["request"] | {"litellm_metadata": {"headers": {"x-internal": HEADER}}}
    columns = {"metadata": metadata, "messages": {}, "request_tags": logged["request_tags"]}
    columns |= {"proxy_server_request": _cut(request), "response": _cut(logged["response"])} if with_text else {}
    return {
        **{name: logged[name] for name in ("call_type", "model", "custom_llm_provider", "status")},
        **{name: str(datetime.fromtimestamp(logged[name], UTC)) for name in ("startTime", "endTime")},
        **{name: json.dumps(value) for name, value in columns.items()},
        "request_id": logged["id"],
        "session_id": logged["trace_id"],
        "api_key": KEY_HASH,
        "cache_hit": "False",
    }


def _cut(value):
    if isinstance(value, str) and len(value) > 2048:
        note = f"litellm_truncated skipped {len(value) - 2048} chars. Always set a higher limit (if you can, etc.)."
        return f"{value[:716]}... ({note}) ...{value[-1332:]}"
    if isinstance(value, dict):
        return {name: _cut(item) for name, item in value.items()}
    return list(map(_cut, value)) if isinstance(value, list) else value


def _usage(usage, stream):
    plain, output, read, written = (sum(i.get(name, 0) for i in usage.get("iterations") or [usage]) for name in _COUNTS)
    totals = {"prompt_tokens": plain + read + written, "completion_tokens": output}
    totals |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return totals | ({} if stream else {"iterations": usage.get("iterations")})
