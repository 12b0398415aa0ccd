"""Puts replies together. The client writes a line for each content block, with tool results in between."""

from dataclasses import dataclass, field, replace

from compactview.history.messages import Message
from compactview.history.usage import Iteration, Tokens, Usage
from compactview.history.values import Json, as_count, as_dict
from compactview.sources.claude_code.lines import Line


@dataclass
class Reply:
    # By uuid, in file order.
    lines: dict[str, Line] = field(default_factory=dict)
    results: dict[str, Line] = field(default_factory=dict)
    # The `message` field of each copy of each line. A fork may have been made before the final usage was written.
    responses: list[Json] = field(default_factory=list)
    _joined: Message | None = None

    @property
    def first_line(self) -> Line:
        return next(iter(self.lines.values()))

    def add(self, line: Line) -> bool:
        """Returns whether the line told anything new."""
        is_new_line, is_new_response = line.uuid not in self.lines, line.fields["message"] not in self.responses
        if is_new_line:
            self.lines[line.uuid], self._joined = line, None
        if is_new_response:
            self.responses.append(line.fields["message"])
        return is_new_line or is_new_response

    def message(self) -> Message:
        if self._joined is None:
            pieces = {line.message.key: line.message for line in self.lines.values() if line.message}
            self._joined = Message.joined(list(pieces.values()))
        return self._joined

    def response(self) -> Json:
        """Returns the most complete copy of the response's fields."""
        return max(self.responses, key=_progress)

    def usage(self) -> Usage | None:
        """Without a stop reason on any line, the output count may be only that of the stream's start."""
        response = self.response()
        if not isinstance(response.get("usage"), dict):
            return None
        final = any(other.get("stop_reason") for other in self.responses)
        usage = Usage.parse(response["usage"], final=final)
        if len(usage.iterations) > 1:
            return usage
        others = (
            other["usage"] for other in self.responses if as_dict(other.get("usage")) not in ({}, response["usage"])
        )
        tokens = usage.top_level
        for other in others:
            tokens = Tokens(*map(max, tokens, Usage.parse(other).top_level))
        return replace(usage, top_level=tokens, iterations=(Iteration("message", "", tokens),))


def _progress(response: Json) -> tuple[int, bool]:
    return as_count(as_dict(response.get("usage")).get("output_tokens")) or 0, bool(response.get("stop_reason"))


class Replies:
    def __init__(self) -> None:
        # The reply that each assistant line belongs to, and that each tool result answers, by uuid.
        self.by_line: dict[str, Reply] = {}
        self._by_response: dict[str, Reply] = {}
        self._by_tool: dict[str, Reply] = {}
        self._answered: set[str] = set()

    def add(self, line: Line) -> Reply | None:
        """Returns the reply that the line starts or changes, if any."""
        if line.message is None:
            return None
        if line.kind == "assistant":
            reply = self._by_response.get(line.response_id) or Reply()
            self.by_line[line.uuid] = self._by_response[line.response_id] = reply
            self._by_tool |= dict.fromkeys(line.message.tool_calls, reply)
            return reply if reply.add(line) else None
        tool = next(iter(line.message.tool_results), "")
        # A second result for one tool call comes from a rewind, and follows its own parent instead.
        if tool not in self._by_tool or tool in self._answered:
            return None
        self._answered.add(tool)
        reply = self.by_line[line.uuid] = self._by_tool[tool]
        reply.results[line.uuid] = line
        return reply
