"""Names what kept a request from reading the cache that the request before it had left."""

from collections.abc import Iterator

from compactview.analysis.timeline.clearing import cleared_count
from compactview.analysis.timeline.steps import Step
from compactview.history.calls import Call
from compactview.history.values import as_dict, as_text

BREAK_REASONS = {
    "model": "Another model",
    "tools": "Changed tools",
    "system": "Changed system prompt",
    "settings": "Changed request settings",
    "cleared": "Cleared tool results or thinking",
    "messages": "Changed earlier messages",
}
# By the type of `diagnostics.cache_miss_reason` in a response.
_DIAGNOSED = {f"{reason}_changed": reason for reason in ("model", "tools", "system", "messages")}
_BY_CHANGE = {"model": "model", "tools": "tools", "system prompt": "system"}
_PARAMETERS = ("thinking", "tool_choice", "output_config", "speed", "cache_control")
_CLEARED_COUNTS = ("cleared_tool_uses", "cleared_thinking_turns")


def break_reason(earlier: Step, later: Step) -> str:
    """Returns a key of `BREAK_REASONS`, or "" if the log shows none. Of several, the earliest in the prompt counts."""
    if earlier is later:
        return ""
    diagnosis = as_dict(as_dict(later.call.response.get("diagnostics")).get("cache_miss_reason"))
    diagnosed = _DIAGNOSED.get(as_text(diagnosis.get("type")), "")
    if diagnosed not in ("", "messages"):
        return diagnosed
    if changes := [_BY_CHANGE.get(change, "settings") for change in request_changes(earlier.call, later.call)]:
        return min(changes, key=list(BREAK_REASONS).index)
    if clears_results(earlier, later):
        return "cleared"
    is_edited = len(earlier.seen.within(later.seen)) < len(earlier.seen)
    return "messages" if is_edited and later.complete else diagnosed


def clears_results(earlier: Step, later: Step) -> bool:
    """Whether the API or the client has cleared something that the model still read in the earlier step."""
    if any(cleared_count(later.call, name) > cleared_count(earlier.call, name) for name in _CLEARED_COUNTS):
        return True
    if len(later.cleared) > len(earlier.cleared):
        return True
    # A client that clears by itself sends an old tool result again with less in it.
    edited = ((entry.message, entry.revises.message) for entry in later.entries if entry.revises)
    return any(now.tool_results and now.size < before.size for now, before in edited)


def request_changes(earlier: Call, later: Call) -> Iterator[str]:
    """Names the differences outside the messages that keep the later request from reading the earlier one's cache."""
    if earlier.model != later.model:
        yield "model"
    if not earlier.parameters or not later.parameters:
        return
    if earlier.system != later.system:
        yield "system prompt"
    tools = [(call.preamble.body.get("tools") if call.preamble else None) or [] for call in (earlier, later)]
    if tools[0] != tools[1]:
        yield "tools"
    yield from (name for name in _PARAMETERS if earlier.parameters.get(name) != later.parameters.get(name))
