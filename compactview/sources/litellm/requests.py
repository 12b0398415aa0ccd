"""Converts a logged request, in Anthropic's shape or either of OpenAI's, to a Messages API request."""

import json
import re
from contextlib import suppress

from compactview.history.messages import NOT_LOGGED, blocks_of
from compactview.history.values import BadRecord, Json, as_dict, as_dicts, as_text

REDACTED = "redacted-by-litellm"
_PARAMETERS = ("max_tokens", "temperature", "stream", "speed", "service_tier", "inference_geo")
_SETTINGS = ("thinking", "output_config", "context_management", "compaction", "thread", "cache_control")
_SYSTEM_ROLES = ("system", "developer")
_DATA_URL = re.compile(r"data:([^;,]*);base64,")
_SHORTENED_DATA = "[base64_data truncated"


def converted(sent: Json, *, is_openai: bool) -> Json | None:
    """Returns None if the messages were not logged."""
    messages = sent.get("messages") or sent.get("input")
    if isinstance(messages, str) and "input" in sent:
        messages = [{"role": "user", "content": messages}]
    if not isinstance(messages, list) or not messages or is_redacted(sent):
        return None
    if not all(isinstance(message, dict) for message in messages):
        raise BadRecord("a message is not an object")
    request = {name: sent[name] for name in _PARAMETERS if name in sent}
    request |= {name: sent[name] for name in _SETTINGS if isinstance(sent.get(name), dict)}
    system = sent.get("system") or sent.get("instructions")
    if is_openai:
        # LiteLLM moves every system message into the system prompt, so none of them can be lost in a compaction.
        prompts = [system, *(each.get("content") for each in messages if each.get("role") in _SYSTEM_ROLES)]
        system = [block for prompt in prompts if prompt for block in _blocks(prompt)]
        messages = _messages([each for each in messages if each.get("role") not in _SYSTEM_ROLES])
    else:
        request |= {name: sent[name] for name in ("tool_choice", "stop_sequences") if name in sent}
        if messages[0].get("role") == "system" and messages[0].get("content") == (system or messages[0].get("content")):
            system, messages = messages[0].get("content"), messages[1:]
    tools = [_tool(tool) for tool in as_dicts(sent.get("tools"))]
    return (
        request
        | {name: value for name, value in (("system", system), ("tools", tools)) if value}
        | {"messages": messages}
    )


def is_redacted(sent: Json) -> bool:
    return any(message.get("content") == REDACTED for message in as_dicts(sent.get("messages"))[-1:])


def assistant_blocks(message: Json) -> list[Json]:
    """Returns the content of a reply in OpenAI's shape, in the order in which LiteLLM sends it back to Claude."""
    compactions = as_dicts(as_dict(message.get("provider_specific_fields")).get("compaction_blocks"))
    calls = [
        _tool_use(call.get("id"), as_dict(call.get("function") or call.get("custom")))
        for call in as_dicts(message.get("tool_calls"))
    ]
    return [*compactions, *as_dicts(message.get("thinking_blocks")), *_blocks(message.get("content")), *calls]


def item_blocks(item: Json) -> list[Json]:
    """Returns the content of an item of the Responses API that the model wrote."""
    if item.get("type") in ("function_call", "custom_tool_call"):
        return [_tool_use(item.get("call_id"), item)]
    return assistant_blocks(item) if item.get("role") == "assistant" else []


def _messages(items: list[Json]) -> list[Json]:
    """One turn's tool results come as several messages, and so do the parts of a reply of the Responses API."""
    messages: list[Json] = []
    previous = ""
    for item in items:
        if item.get("role") in ("tool", "function") or as_text(item.get("type")).endswith("call_output"):
            output = item.get("content", item.get("output"))
            result = {"type": "tool_result", "tool_use_id": item.get("tool_call_id") or item.get("call_id")}
            kind, blocks = "results", [result | {"content": output if isinstance(output, str) else _blocks(output)}]
        elif item.get("role") == "user":
            kind, blocks = "user", _blocks(item.get("content"))
        elif blocks := item_blocks(item):
            kind = "reply"
        else:
            continue
        if kind == previous and (kind == "results" or "role" not in item):
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": "assistant" if kind == "reply" else "user", "content": blocks})
        previous = kind
    return messages


def _blocks(content: object) -> list[Json]:
    return [_block(part) for part in blocks_of(content)] if content else []


def _block(part: Json) -> Json:
    kind = part.get("type")
    if kind in ("input_text", "output_text"):
        return {"type": "text", "text": part.get("text")}
    if kind in ("image_url", "input_image"):
        image = part.get("image_url")
        return {"type": "image", "source": _source(as_text(as_dict(image).get("url") or image), part)}
    if kind in ("file", "input_file"):
        file = as_dict(part.get("file")) or part
        source = _source(as_text(file.get("file_data") or file.get("file_url")), file)
        return {"type": "document", "source": source} | ({"title": file["filename"]} if file.get("filename") else {})
    return part


def _source(url: str, part: Json) -> Json:
    if not (match := _DATA_URL.match(url)):
        return {"type": "url", "url": url} if url else {"type": "file", "file_id": part.get("file_id")}
    data = url[match.end() :]
    # What is left of shortened data, its size, still tells most pictures apart.
    data = f"{NOT_LOGGED} {data}" if data.startswith(_SHORTENED_DATA) else data
    return {"type": "base64", "media_type": match[1], "data": data}


def _tool_use(id: object, function: Json) -> Json:
    text = function.get("arguments") or function.get("input") or "{}"
    arguments = text
    with suppress(ValueError, RecursionError):
        arguments = json.loads(text) if isinstance(text, str) else text
    return {
        "type": "server_tool_use" if as_text(id).startswith("srvtoolu_") else "tool_use",
        "id": id,
        "name": function.get("name"),
        "input": arguments if isinstance(arguments, dict) else {"arguments": text},
    }


def _tool(tool: Json) -> Json:
    if tool.get("type") == "mcp":
        return {"type": "mcp", "name": tool.get("server_label")}  # The rest is its address and headers.
    if tool.get("type") != "function":
        return tool
    function = as_dict(tool.get("function")) or tool
    described = {"description": function["description"]} if function.get("description") else {}
    return {"name": function.get("name"), **described, "input_schema": function.get("parameters") or {"type": "object"}}
