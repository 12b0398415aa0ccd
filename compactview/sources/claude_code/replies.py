"""Puts replies together. The client writes a line for each content block, with tool results in between."""

from dataclasses import dataclass, field, replace

from compactview.history.content import full_text
from compactview.history.messages import Message
from compactview.history.usage import Iteration, Tokens, Usage
from compactview.history.values import Json, as_count, as_dict, as_text
from compactview.sources.claude_code.lines import Line

_LARGEST_OPENING_COUNT = 100
# No text has this many characters for each token.
_MOST_CHARACTERS = 20


@dataclass
class Reply:
    # By uuid, in file order.
    lines: dict[str, Line] = field(default_factory=dict)
    results: dict[str, Line] = field(default_factory=dict)
    # The `message` field of each copy of each line. A fork may have been made before the final usage was written.
    responses: list[Json] = field(default_factory=list)
    # True if a relay gave its response id to other replies too.
    shares_id: bool = False
    _joined: Message | None = None

    @property
    def first_line(self) -> Line:
        return next(iter(self.lines.values()))

    @property
    def name(self) -> str:
        first = self.first_line
        return f"{first.response_id} {first.uuid}" if self.shares_id else first.response_id

    def is_continued_by(self, line: Line) -> bool:
        """Whether a new line with this reply's response id is a further block of it, and not another reply."""
        first, response = self.first_line, self.response()
        if len({as_text(each.fields.get("requestId")) for each in (first, line)} - {""}) > 1:
            return False
        if line.parent in self.lines:
            return True
        is_over = not self.message().tool_calls and response.get("stop_reason")
        before, now = _prompt_size(response), _prompt_size(line.fields["message"])
        if before and now and before != now:
            # Only the last line of a reply may have other figures than the earlier ones.
            is_last_line = line.fields["message"].get("stop_reason") and not response.get("stop_reason")
            return bool(is_last_line and line.message and line.message.tool_calls and self.results)
        if line.is_streamed or line.parent in self.results:
            # Without any figures, prose after a tool's result is the answer to that result.
            return bool(before or now or not self.results or (line.message and line.message.tool_calls))
        return line.file.session == first.file.session and not is_over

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
        final = any(other.get("stop_reason") for other in self.responses) and not self._is_undercounted(response)
        usage = Usage.parse(response["usage"], final=final)
        if len(usage.iterations) > 1:
            return usage
        others = (
            other["usage"] for other in self.responses if as_dict(other.get("usage")) not in ({}, response["usage"])
        )
        tokens = usage.top_level
        for other in others:
            tokens = Tokens(*map(max, tokens, Tokens.parse(other)))
        return replace(usage, top_level=tokens, iterations=(Iteration("message", "", tokens),))

    def _is_undercounted(self, response: Json) -> bool:
        """A few replies have a stop reason and still the opening count, which is far too low for their text."""
        output = _progress(response)[0]
        return output < _LARGEST_OPENING_COUNT and len(full_text(self.message())) > _MOST_CHARACTERS * (output + 50)


def block_identity(response: Json, block: Message) -> tuple[str, bytes, int]:
    """Returns what a reply's line has in common with its copy in a resumed session, which may have another uuid."""
    return as_text(response.get("id")), block.key, _prompt_size(response)


def _prompt_size(response: Json) -> int:
    return Tokens.parse(as_dict(response.get("usage"))).prompt


def _progress(response: Json) -> tuple[int, bool]:
    return as_count(as_dict(response.get("usage")).get("output_tokens")) or 0, bool(response.get("stop_reason"))


class Replies:
    def __init__(self) -> None:
        # The reply that each assistant line belongs to, and that each tool result answers, by uuid.
        self.by_line: dict[str, Reply] = {}
        self._by_response: dict[str, Reply] = {}
        self._by_block: dict[tuple[str, bytes, int], Reply] = {}
        self._by_tool: dict[str, Reply] = {}
        self._answered: set[str] = set()

    def add(self, line: Line) -> list[Reply]:
        """Returns the replies that the line starts or changes."""
        if line.message is None:
            return []
        if line.kind == "assistant":
            return self._add_block(line, line.message)
        tool = next(iter(line.message.tool_results), "")
        # A second result for one tool call comes from a rewind, and follows its own parent instead.
        if tool not in self._by_tool or tool in self._answered:
            return []
        self._answered.add(tool)
        reply = self.by_line[line.uuid] = self._by_tool[tool]
        reply.results[line.uuid] = line
        return [reply]

    def calling(self, tool: str) -> Reply | None:
        return self._by_tool.get(tool)

    def _add_block(self, line: Line, message: Message) -> list[Reply]:
        changed = []
        block = block_identity(line.fields["message"] | {"id": line.response_id}, message)
        reply = self.by_line.get(line.uuid) or self._by_block.get(block)
        if reply is None:
            parent = self.by_line.get(line.parent)
            is_near = parent and parent.first_line.response_id == line.response_id
            reply = parent if is_near else self._by_response.get(line.response_id)
            if reply is not None and not reply.is_continued_by(line):
                changed += [] if reply.shares_id else [reply]
                reply.shares_id = True
                reply = Reply(shares_id=True)
        reply = reply or Reply()
        self.by_line[line.uuid] = self._by_response[line.response_id] = self._by_block[block] = reply
        self._by_tool |= dict.fromkeys(message.tool_calls, reply)
        return [*changed, reply] if reply.add(line) else changed
