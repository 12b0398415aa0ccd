"""The results file of a Message Batch. It has a response on each line, and no requests."""

from compactview.history.values import Json, as_dict, as_text

_NEVER_SENT = ("expired", "canceled")
_STATUSES = {"invalid_request_error": 400, "rate_limit_error": 429, "overloaded_error": 529}


def is_result(value: Json) -> bool:
    return "custom_id" in value and as_dict(value.get("result")).get("type") in ("succeeded", "errored", *_NEVER_SENT)


def was_never_sent(value: Json) -> bool:
    """Whether the request never reached the model, and so is neither a call nor billed."""
    return is_result(value) and value["result"]["type"] in _NEVER_SENT


def exchange(value: Json) -> Json:
    result = value["result"]
    if result["type"] == "errored":
        error = as_dict(result.get("error"))
        status = _STATUSES.get(as_text(as_dict(error.get("error")).get("type")), 500)
        # Errors have no id, and two alike would count as one call.
        request_id = as_text(error.get("request_id")) or as_text(value["custom_id"])
        return {"response": error, "status": status, "request_id": request_id}
    message = as_dict(result.get("message"))
    usage = as_dict(message.get("usage"))
    return {"response": message | {"usage": usage | {"service_tier": usage.get("service_tier") or "batch"}}}
