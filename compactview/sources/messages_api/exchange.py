"""The exchange log: one Messages call a record. Every other API format is turned into this one first."""

import json
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from compactview.history.calls import CLAUDE_CODE, ApiError, Call, Origin
from compactview.history.messages import Message
from compactview.history.records import DEFAULT_PROJECT, Record
from compactview.history.usage import Usage
from compactview.history.values import BadRecord, Json, TooDeep, as_dict, as_text, canonical, digest, encode
from compactview.sources.credentials import scrub
from compactview.sources.messages_api import batches, client_sessions, event_stream, wrappers
from compactview.sources.pool import Pool, with_marks
from compactview.sources.times import parse_duration, parse_time

FORMAT = "exchange"
_PREAMBLE = ("system", "tools")
_BETA_FLAG = re.compile(r"[\w.-]+-\d{4}-?\d\d-?\d\d")


def recognise(value: Json) -> Json | None:
    """Returns the value in the shape of an exchange record, or None unless it is one or a request or response."""
    if isinstance(value.get("request"), dict | str) or isinstance(value.get("response"), dict | str | list):
        return value
    if "messages" in value:
        return {"request": value}
    if batches.is_result(value):
        return batches.exchange(value)
    kind = value.get("type")
    if kind == "message" or (kind == "error" and "error" in value) or ("usage" in value and "content" in value):
        return {"response": value}
    return None


def read(value: Json, origin: Origin, pool: Pool) -> Record | None:
    """Takes a record apart for the archive. Returns None for a call to another endpoint."""
    if wrappers.is_other_endpoint(_wrapper(value, "request")) or wrappers.names_other_endpoint(value):
        return None
    value = value | {side: _decoded(value[side]) for side in ("request", "response") if value.get(side) is not None}
    request, response = _body(value, "request"), _body(value, "response")
    if request is None and response is None:
        raise BadRecord("neither the request's nor the response's body was recorded")
    if isinstance(response, dict) and "content" not in response and response.keys() & {"input_tokens", "choices"}:
        return None
    envelope: Json = {}
    messages: dict[str, Message] = {}
    context, remainder = None, b""
    if request is not None:
        if not isinstance(request, dict) or not isinstance(request.get("messages"), list):
            raise BadRecord("the request has no list of messages")
        context, envelope["marks"] = pool.context(request["messages"])
        if preamble := {name: request[name] for name in _PREAMBLE if name in request}:
            messages["preamble"] = pool.resent(preamble)[0]
        value = _with_body(value, "request", {k: v for k, v in request.items() if k not in (*_PREAMBLE, "messages")})
    if isinstance(response, str) and event_stream.is_stream(response):
        remainder = encode(response)
        response, envelope["finished"] = event_stream.assemble(response)
    if isinstance(response, dict) and "content" in response:
        if not isinstance(response["content"], list | str):
            raise BadRecord("the response's content is not a list of blocks")
        messages["reply"] = pool.message({"role": "assistant", "content": response["content"]})
        response = {name: item for name, item in response.items() if name != "content"}
    if response is not None:
        value = _with_body(value, "response", response)
    try:
        envelope |= {"record": scrub(value), "messages": list(messages)}
    except RecursionError:
        raise TooDeep from None
    _validate(envelope["record"], has_request=context is not None, has_reply="reply" in messages)
    keys = [message.key for message in messages.values()]
    encoded = encode(envelope)
    return Record(
        format=FORMAT,
        project=_label(value, "project") or DEFAULT_PROJECT,
        origin=origin,
        key=digest(encoded, context.key if context else b"", remainder, *keys),
        envelope=envelope,
        encoded_envelope=encoded,
        context=context,
        messages=tuple(messages.values()),
        remainder=remainder,
    )


def _validate(value: Json, *, has_request: bool, has_reply: bool) -> None:
    """Whatever cannot become a call is refused now, while its line can still be named."""
    body = _body(value, "response")
    parse_time(value.get("started_at"))
    _usage(as_dict(body), None, final=True)
    for name in ("conversation", "user", "request_id"):
        _label(value, name)
    unreadable = not has_request or (body and not isinstance(body, dict))
    if unreadable and not has_reply and _error(value) is None:
        raise BadRecord("the response is neither a message, an error nor an event stream")


def restore(record: Record) -> Json:
    """Puts together the object that `read` took apart."""
    value: Json = record.envelope["record"]
    messages = dict(zip(record.envelope["messages"], record.messages, strict=True))
    if record.context is not None:
        preamble = messages["preamble"].body if "preamble" in messages else {}
        history = with_marks(record.context, record.envelope["marks"])
        value = _with_body(value, "request", _body(value, "request") | preamble | {"messages": history})
    if record.remainder:
        value = _with_body(value, "response", json.loads(record.remainder))
    elif "reply" in messages:
        content = messages["reply"].body.get("content")
        value = _with_body(value, "response", _body(value, "response") | {"content": content})
    return value


def remainder_without_text(record: Record) -> bytes:
    """Returns what replaces the event stream of a purged reply.

    That is nothing, unless the stream was cut short: an export can say so only with a stream that has no end.
    """
    if record.envelope.get("finished", True) or "reply" not in record.envelope["messages"]:
        return b""
    message = _body(record.envelope["record"], "response") | {"content": record.messages[-1].blocks}
    return encode(event_stream.as_stream([{"type": "message_start", "message": message}]))


def parameters_of(record: Record) -> Json:
    return as_dict(_body(record.envelope["record"], "request"))


def call(record: Record) -> Call:
    value = record.envelope["record"]
    messages = dict(zip(record.envelope["messages"], record.messages, strict=True))
    sent, received = _wrapper(value, "request"), _wrapper(value, "response")
    parameters, body = parameters_of(record), _body(value, "response")
    response, url = as_dict(body), wrappers.url_of(sent or value)
    if url and "model" not in parameters:
        parameters = parameters | {"model": wrappers.model_in(url)}
    finished = record.envelope.get("finished", "reply" in messages)
    call = Call(
        project=record.project,
        origin=record.origin,
        records=(record.sequence,),
        exchange=record.sequence,
        name=as_text(response.get("id")),
        started_at=parse_time(value.get("started_at")) or _recorded_time(value, received),
        duration_ms=parse_duration(value.get("duration_ms")),
        label=_label(value, "conversation"),
        user=record.user or _label(value, "user"),
        tags={
            name: tag if isinstance(tag, str) else canonical(tag) for name, tag in as_dict(value.get("tags")).items()
        },
        request_id=_label(value, "request_id") or wrappers.header(received, "request-id"),
        url=url,
        client=CLAUDE_CODE if client_sessions.session_in(parameters) else "",
        betas=_betas(value, sent, parameters),
        context=record.context,
        preamble=messages.get("preamble"),
        parameters=parameters,
        model=as_text(response.get("model")) or as_text(parameters.get("model")),
        response_id=as_text(response.get("id")),
        reply=messages.get("reply"),
        response=response,
        usage=_usage(response, messages.get("reply"), final=finished),
        error=_error(value),
        finished=finished,
    )
    if not call.name:
        reply = call.reply.meaning if call.reply else b""
        request = canonical([parameters, call.preamble.body if call.preamble else None, body])
        call.name = digest(call.request_meaning, request, reply, str(call.started_at), call.request_id).hex()
    return call


def _decoded(side: object) -> object:
    return wrappers.opened(as_dict(side)) if wrappers.is_wrapped(side) else wrappers.decode_body(side)


def _wrapper(value: Json, side: str) -> Json:
    return as_dict(value[side]) if wrappers.is_wrapped(value.get(side)) else {}


def _body(value: Json, side: str) -> Any:
    return value[side].get("body") if wrappers.is_wrapped(value.get(side)) else value.get(side)


def _with_body(value: Json, side: str, body: object) -> Json:
    return value | {side: value[side] | {"body": body} if wrappers.is_wrapped(value[side]) else body}


def _label(value: Json, name: str) -> str:
    label = value.get(name)
    if isinstance(label, dict | list):
        raise BadRecord(f"{name} is not a string")
    return "" if label is None else str(label).strip()


def _usage(response: Json, reply: Message | None, *, final: bool) -> Usage | None:
    """A `usage` without any figure says nothing; it does not say that the call was free."""
    usage = as_dict(response.get("usage"))
    known = usage.get("input_tokens") is not None or usage.get("output_tokens") is not None or usage.get("iterations")
    if not known:
        return None
    blocks = reply.blocks if reply else []
    # The top-level counts leave out a threshold compaction and an advisor, and gateways drop `iterations`.
    is_stripped = not usage.get("iterations") and any(
        block.get("type") == "advisor_tool_result" or (block.get("type") == "compaction" and not block.get("signature"))
        for block in blocks
    )
    return Usage.parse(usage, final=final and not is_stripped, has_output=bool(blocks))


def _recorded_time(value: Json, received: Json) -> datetime | None:
    """Recorders mask these fields freely, so one that cannot be read only leaves the call undated."""
    for moment in (value.get("recorded_at"), wrappers.header(received, "date")):
        with suppress(BadRecord):
            if parsed := parse_time(moment):
                return parsed
    return None


def _betas(value: Json, sent: Json, parameters: Json) -> tuple[str, ...] | None:
    spellings = [value.get("betas"), parameters.get("anthropic_beta"), parameters.get("betas")]
    known = [flags for flags in (*spellings, wrappers.header(sent, "anthropic-beta") or None) if flags is not None]
    if not known:
        return None
    joined = ",".join(",".join(map(str, flags)) if isinstance(flags, list) else str(flags) for flags in known)
    flags = tuple(dict.fromkeys(filter(None, map(str.strip, joined.split(",")))))
    # Anything that is not shaped like a flag was put there by a recorder's redaction.
    return flags if all(map(_BETA_FLAG.fullmatch, flags)) else None


def _error(value: Json) -> ApiError | None:
    digits = str(value.get("status") or wrappers.status_of(_wrapper(value, "response")))[:3]
    status = int(digits) if digits.isascii() and digits.isdigit() and int(digits) >= 400 else None
    body = _body(value, "response")
    response = as_dict(body)
    if status is None and response.get("type") != "error" and not response.get("error"):
        return None
    error = as_dict(response.get("error"))
    message = next(
        filter(None, map(as_text, (error.get("message"), response.get("error"), response.get("message")))), ""
    )
    code = as_text(as_dict(error.get("details")).get("error_code"))
    # Gateways put the API's own words in a field of their choice.
    message = f"{message} {as_text(as_dict(error.get('metadata')).get('raw'))}".strip()
    if not message and not code and body:
        message = (body if isinstance(body, str) else canonical(body))[:500]
    return ApiError(status, as_text(error.get("type")), code, message)
