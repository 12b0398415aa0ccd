"""A response is written as one line per content block, and parallel tool results branch off between them."""

from collections.abc import Iterable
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
    # Of every copy of every line. A fork may have been made before the last figures were written.
    responses: list[Json] = field(default_factory=list)

    def message(self) -> Message:
        pieces = {line.message.key: line.message for line in self.lines.values() if line.message}
        return Message.joined(list(pieces.values()))

    def response(self) -> Json:
        return max(self.responses, key=_progress)

    def usage(self) -> Usage | None:
        """Without a stop reason on any line, the output count may be the placeholder from the stream's start."""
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


def gather(lines: Iterable[Line]) -> dict[str, Reply]:
    """The reply that each assistant line, and each line with a result for it, is part of."""
    by_response: dict[str, Reply] = {}
    by_tool: dict[str, Reply] = {}
    by_line: dict[str, Reply] = {}
    answered: set[str] = set()
    for line in lines:
        if line.message is None:
            continue
        if line.kind == "assistant":
            reply = by_line[line.uuid] = by_response.get(line.response_id) or by_response.setdefault(
                line.response_id, Reply()
            )
            reply.lines.setdefault(line.uuid, line)
            reply.responses.append(line.fields["message"])
            by_tool |= dict.fromkeys(line.message.tool_calls, reply)
        elif (tool := next(iter(line.message.tool_results), "")) in by_tool and tool not in answered:
            # A second result for one call comes from a rewind, and follows its own parent.
            answered.add(tool)
            by_line[line.uuid] = by_tool[tool]
            by_tool[tool].results[line.uuid] = line
    return by_line
