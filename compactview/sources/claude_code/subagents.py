"""Finds the tool call that started each subagent, and the subagents that ran but whose calls are in no file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from compactview.history.calls import Call, ToolCall
from compactview.history.values import Json, as_dict, as_text
from compactview.sources.claude_code.lines import Line
from compactview.sources.claude_code.replies import Replies
from compactview.sources.sessions.chunks import Extract

_TOOLS = ("Agent", "Task")
# The client's copy of a tool result is under this key, as a transcript and as a stream spell it.
_RESULT_KEYS = ("toolUseResult", "tool_use_result")


def extract(line: Json) -> Extract:
    """Keeps what a tool result says of the subagent that gave it. A teammate's result has only a status."""
    for key in _RESULT_KEYS:
        result = as_dict(line.get(key))
        if agent := as_text(result.get("agentId")):
            return Extract({key: {"agentId": agent}})
        if result.get("status") == "teammate_spawned":
            return Extract({key: {"status": result["status"]}})
    return Extract({})


class Subagents:
    def __init__(self, replies: Replies) -> None:
        self._replies = replies
        # By the id of a tool call: the names that lines give its subagent, and the prompt that it passed.
        self._names: dict[str, set[str]] = defaultdict(set)
        self._prompts: dict[str, str] = {}
        # The tool calls whose results show that a subagent ran.
        self._ran: set[str] = set()
        # The keys of the calls with which a subagent begins.
        self._first_calls: set[str] = set()

    def add(self, line: Line) -> None:
        if line.message is None:
            return
        if tool := as_text(line.fields.get("parent_tool_use_id")):
            self._names[tool].add(line.named_agent)
        for tool, block in line.message.tool_calls.items():
            if block.get("name") in _TOOLS and (prompt := as_text(as_dict(block.get("input")).get("prompt")).strip()):
                self._prompts[tool] = prompt
        for tool in line.message.tool_results:
            result = as_dict(line.either(*_RESULT_KEYS))
            if result or (tool in self._prompts and tool not in line.message.failed_calls):
                self._ran.add(tool)
            if "agentId" in result:
                self._names[tool].add(result["agentId"])

    def amendments(self, calls: Mapping[str, Call], changed: Iterable[str]) -> dict[str, Json]:
        """Returns, by key, the fields to set on each subagent's first call and on the calls that lack a subagent."""
        self._first_calls.update(key for key in changed if calls[key].agent and not calls[key].follows)
        firsts: dict[str, str] = {}
        for key in _by_time(calls, self._first_calls):
            firsts.setdefault(calls[key].agent, key)
        callers = self._callers(calls)
        named = {tool: sorted(self._names.get(tool, set()) & firsts.keys()) for tool in callers}
        claimed = {agent for agents in named.values() for agent in agents}
        unclaimed = {agent: _opening(calls[key]) for agent, key in firsts.items() if agent not in claimed}
        found: dict[str, Json] = defaultdict(dict)
        unrecorded = Counter[str]()
        for tool, caller in callers.items():
            agents = named[tool] or self._take_by_prompt(tool, unclaimed)
            for agent in agents:
                # A subagent that is resumed has several tool calls, of which the first started it.
                found[firsts[agent]].setdefault("started_by", ToolCall(calls[caller].name, tool))
            unrecorded[caller] += not agents and tool in self._ran
        for caller, count in (+unrecorded).items():
            found[caller]["unrecorded_subagents"] = count
        return dict(found)

    def _callers(self, calls: Mapping[str, Call]) -> dict[str, str]:
        """Returns the key of the call that made each tool call for a subagent, oldest first."""
        tools: dict[str, list[str]] = defaultdict(list)
        for tool in sorted({*self._names, *self._prompts, *self._ran}):
            if (reply := self._replies.calling(tool)) and reply.first_line.uuid in calls:
                tools[reply.first_line.uuid].append(tool)
        return {tool: key for key in _by_time(calls, tools) for tool in tools[key]}

    def _take_by_prompt(self, tool: str, unclaimed: dict[str, str]) -> list[str]:
        """Old clients, teammates and subagents that are still running are named by no result."""
        if prompt := self._prompts.get(tool):
            for agent, opening in unclaimed.items():
                if prompt in opening:
                    del unclaimed[agent]
                    return [agent]
        return []


def _by_time(calls: Mapping[str, Call], keys: Iterable[str]) -> list[str]:
    return sorted(keys, key=lambda key: (str(calls[key].started_at), key))


def _opening(call: Call) -> str:
    return "\n".join(message.text for message in call.context.messages()) if call.context else ""
