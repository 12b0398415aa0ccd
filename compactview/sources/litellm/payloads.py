"""Converts one payload or row to an exchange record.

They also carry hashed keys, request headers and addresses. So only what is named here is taken from them.
"""

import json
import re
from contextlib import suppress
from typing import Any

from compactview.history.messages import NOT_LOGGED
from compactview.history.model_names import with_provider
from compactview.history.values import Json, as_dict, as_text, canonical
from compactview.sources.litellm import requests, responses
from compactview.sources.messages_api import wrappers
from compactview.sources.messages_api.client_sessions import session_in
from compactview.sources.messages_api.conversions import Conversion
from compactview.sources.times import parse_time

LABEL = "LiteLLM"
_CHAT = re.compile(r"|a?(?:text_)?completion|a?responses|a?anthropic_messages|a?generate_content(?:_stream)?")
_PASSED_THROUGH = re.compile(r"pass_through_endpoint|a?llm_passthrough_route")
# The spend logs keep these columns as JSON, which some ways of exporting them leave as text.
_JSON_COLUMNS = ("metadata", "messages", "response", "proxy_server_request", "request_tags")
# What the spend logs put in the middle of a long string.
_TRUNCATION = re.compile(r"\.\.\. \(litellm_truncated (?:skipped )?\d+ chars(?:.{0,300}?\) \.\.\.|\))")
# The user that LiteLLM gives to calls with its master key.
_NO_USER = "default_user_id"


def exchange(payload: Json) -> Json | None:
    """Returns None for what was no call to a chat model, such as an embedding or an answer from LiteLLM's own cache."""
    kind = as_text(payload.get("call_type"))
    is_passed_through = bool(_PASSED_THROUGH.fullmatch(kind))
    if payload.get("cache_hit") in (True, "True", "true") or not (is_passed_through or _CHAT.fullmatch(kind)):
        return None
    if "request_id" in payload:
        payload = payload | {name: _column(payload[name]) for name in _JSON_COLUMNS if name in payload}
    metadata, model = as_dict(payload.get("metadata")), _model(payload)
    sent = _request_as_logged(payload, is_passed_through)
    url = as_text(payload.get("api_base")).partition("?")[0]
    is_other_endpoint = wrappers.is_other_endpoint({"url": url})
    if is_passed_through and is_other_endpoint and not payload.get("prompt_tokens"):
        return None
    is_openai = is_other_endpoint if is_passed_through else not kind.endswith("anthropic_messages")
    request = requests.converted(sent, is_openai=is_openai)
    client = {"user_id": _client_id(payload, sent)}
    session = session_in({"metadata": client})
    record = responses.converted(payload, model, sent, has_request=request is not None)
    if request is not None:
        record["request"] = request | {"model": model} | ({"metadata": client} if session else {})
        # Older versions leave the parameter out of the log.
        if responses.is_signed_summary(record["response"]):
            record["request"].setdefault("compaction", {"type": "summarize"})
    started, ended = (parse_time(payload.get(name)) for name in ("startTime", "endTime"))
    details = {
        "started_at": started and started.isoformat(timespec="milliseconds"),
        "duration_ms": started and ended and round((ended - started).total_seconds() * 1000),
        "url": "" if is_other_endpoint else url,
        "conversation": _label(payload, sent, is_needed=request is None, is_claude_code=bool(session)),
        "user": _user(payload, metadata),
        "tags": _tags(payload, metadata),
    }
    call_id = as_text(payload.get("id") or payload.get("request_id"))
    conversion = Conversion(LABEL, id=call_id, session=session, is_abridged=True)
    return conversion.added_to(record | {name: value for name, value in details.items() if value})


def _column(value: object) -> Any:
    """Returns the column as JSON, with a plain mark in place of LiteLLM's paragraph about each string that it cut."""
    with suppress(ValueError, RecursionError):
        text = value if isinstance(value, str) else json.dumps(value)
        if isinstance(value, str) or "litellm_truncated" in text:
            return json.loads(_TRUNCATION.sub(f" {NOT_LOGGED} ", text))
    return value


def _request_as_logged(payload: Json, is_passed_through: bool) -> Json:
    if body := as_dict(payload.get("proxy_server_request")):
        return as_dict(body.get("body")) or body
    messages = payload.get("messages")
    if is_passed_through and isinstance(messages, list) and len(messages) == 1:
        # The whole body is logged as the text of one message.
        with suppress(ValueError, RecursionError):
            return as_dict(json.loads(as_text(as_dict(messages[0]).get("content"))))
        return {}
    return as_dict(payload.get("model_parameters") or payload.get("modelParameters")) | {"messages": messages}


def _model(payload: Json) -> str:
    """The response names the proxy's alias, so the model is the one that the payload says was called."""
    provider, model = as_text(payload.get("custom_llm_provider")), as_text(payload.get("model"))
    if provider.startswith("azure") or "application-inference-profile" in model:
        # These are called by a name of the customer's choice.
        mapped = payload.get("model_map_information") or as_dict(payload.get("metadata")).get("model_map_information")
        model = as_text(as_dict(mapped).get("model_map_key")) or model
    return with_provider(provider, model)


def _client_id(payload: Json, sent: Json) -> str:
    """Returns the request's `metadata.user_id`, in which Claude Code names its session."""
    own = sent.get("metadata") or as_dict(payload.get("metadata")).get("requester_metadata")
    return as_text(as_dict(own).get("user_id")) or as_text(payload.get("end_user"))


def _label(payload: Json, sent: Json, *, is_needed: bool, is_claude_code: bool) -> str:
    """Returns the session that the client named.

    A trace id, which is also a row's `session_id`, is made up for each call that names no session. As a label it would
    keep the calls of one conversation apart, so it is used only if there are no messages to link them by.
    """
    if is_needed:
        return as_text(payload.get("session_id") or payload.get("trace_id"))
    if is_claude_code:
        return ""  # It gives a fork a new session, although the conversation goes on.
    headers = as_dict(as_dict(payload.get("metadata")).get("requester_custom_headers"))
    named = (
        payload.get("session_id") if "request_id" not in payload else None,
        headers.get("x-litellm-session-id"),
        sent.get("litellm_session_id"),
        *(as_dict(sent.get(name)).get("session_id") for name in ("litellm_metadata", "metadata")),
    )
    return next(filter(None, map(as_text, named)), "")


def _user(payload: Json, metadata: Json) -> str:
    names = (
        metadata.get("user_api_key_user_email"),
        metadata.get("user_api_key_user_id"),
        payload.get("user"),
        payload.get("end_user"),
    )
    people = (name for name in map(as_text, names) if name and not session_in({"metadata": {"user_id": name}}))
    return next((name for name in people if name != _NO_USER), "")


def _tags(payload: Json, metadata: Json) -> Json:
    tags = {}
    for tag in listed if isinstance(listed := payload.get("request_tags"), list) else ():
        # LiteLLM adds request headers as tags of the form "Name: value".
        if ": " not in (text := tag if isinstance(tag, str) else canonical(tag)):
            name, _, value = text.partition(":")
            tags[name] = value or "true"
    teams = (metadata.get("user_api_key_team_alias"), metadata.get("user_api_key_team_id"), payload.get("team_id"))
    team = next(filter(None, map(as_text, teams)), "")
    return tags | ({"team": team} if team else {})
