"""A simulated agent loop that plays a story's turns and can compact on demand."""

from collections.abc import Sequence
from dataclasses import dataclass

from compactview.samples import messages
from compactview.samples.messages import Json, SampleMessage
from compactview.samples.simulation.log import Log
from compactview.samples.simulation.usage import PromptCache, iteration
from compactview.samples.story import HAIKU, Page, Story, ToolCall, Turn

PREAMBLE_TOKENS = 2_400
ATTACHMENT_TOKENS = 900
COFFEE_BREAK_CHANCE = 0.12


@dataclass(frozen=True)
class Summary:
    """The message that takes the place of the first `replaces` messages."""

    message: SampleMessage
    replaces: int


class Client:
    """A client that sends its whole history with each call.

    `summarize` and `swap` are separate steps and `history` is public, so that a strategy can make mistakes on purpose.
    """

    betas: Sequence[str] = ("compact-2026-09-04",)

    def __init__(self, story: Story) -> None:
        self.story = story
        self.log = Log(story, self.betas)
        self.cache = PromptCache()
        self.history: list[SampleMessage] = []

    def play(self, turn: Turn) -> None:
        """Record the calls of one turn: one for each tool call, and one for the reply."""
        self._ask(turn)
        for call in turn.calls:
            self._call_tool(call)
        reply = messages.message("assistant", messages.text(turn.reply), notes=[turn.note] if turn.note else [])
        if turn.page:
            self._fetch_and_respond(turn.page, reply)
        else:
            self._respond(reply, "end_turn")

    def summarize(self, words: str | None = None, *, keep: int = 0, **overrides: object) -> Summary:
        """Ask for a summary of all but the last `keep` messages. `overrides` replace request parameters."""
        replaced = self.history[: len(self.history) - keep]
        block = messages.compaction(words or self.summary_of(replaced)) | {"signature": self.log.new_id("Ep", 86)}
        message = messages.message("assistant", block, notes=notes_of(replaced))
        request = self.compaction_request(replaced, **overrides)
        billed = self._bill_compaction(request, replaced, message.tokens + self._thinking_tokens())
        self.log.success(request, [block], [billed], "compaction")
        return Summary(message, len(replaced))

    def summarize_in_prose(self, prompt: str, wrapper: str) -> Summary:
        """Get a summary from an ordinary call, as clients did before the API could compact."""
        words, notes = self.summary_of(self.history), notes_of(self.history)
        self.history.append(messages.message("user", messages.text(prompt)))
        self._respond(messages.message("assistant", messages.text(words)), "end_turn")
        return Summary(messages.message("user", messages.text(wrapper.format(words)), notes=notes), len(self.history))

    def fail_to_summarize(self, stop_reason: str, output: int | None, **overrides: object) -> Json:
        """Record a response without a summary. With `output` None, the model never ran."""
        request = self.compaction_request(self.history, **overrides)
        billed = iteration("compaction") if output is None else self._bill_compaction(request, self.history, output)
        return self.log.success(request, [], [billed], stop_reason)

    def swap(self, summary: Summary) -> None:
        self.history[: summary.replaces] = [summary.message]

    def compaction_request(self, history: Sequence[SampleMessage], **overrides: object) -> Json:
        return self.request(history) | {"compaction": {"type": "summarize"}} | overrides

    def summary_of(self, history: Sequence[SampleMessage]) -> str:
        progress = "\n".join(f"- {note}" for note in notes_of(history))
        return f"## Task\n{self.story.title}\n\n## Progress\n{progress}"

    def _ask(self, turn: Turn) -> None:
        if self.history:
            on_a_break = self.log.random.random() < COFFEE_BREAK_CHANCE
            self.log.wait(*((400, 900) if on_a_break else (20, 150)))
        tokens = messages.estimate_tokens(turn.prompt) + ATTACHMENT_TOKENS * len(turn.attachments)
        self.history.append(messages.message("user", *turn.attachments, messages.text(turn.prompt), tokens=tokens))
        if turn.system_message:
            self.history.append(messages.message("system", messages.text(turn.system_message)))

    def _call_tool(self, call: ToolCall) -> None:
        use_id = self.log.new_id("toolu_01")
        use = {"type": "tool_use", "id": use_id, "name": call.tool.name, "input": {call.tool.parameter: call.argument}}
        content = [messages.text(call.say), use] if call.say else [use]
        self._respond(messages.message("assistant", *content), "tool_use")
        self.log.wait(0.4, 14)
        tokens = round(call.tokens * self.log.random.uniform(0.8, 1.2))
        self.history.append(messages.message("user", messages.tool_result(use_id, call.output), tokens=tokens))

    def _respond(self, reply: SampleMessage, stop_reason: str) -> Json:
        request = self.request(self.history)
        billed = self._bill_message(request, self._visible_history(), reply.tokens)
        self.history.append(reply)
        return self.log.success(request, reply.message["content"], [billed], stop_reason)

    def _fetch_and_respond(self, page: Page, reply: SampleMessage) -> None:
        raise NotImplementedError(f"{type(self).__name__} does not simulate server tools")

    def _visible_history(self) -> Sequence[SampleMessage]:
        """Return the history as the model reads it, which differs when the server clears tool results."""
        return self.history

    def _context_tokens(self) -> int:
        return PREAMBLE_TOKENS + messages.total_tokens(self._visible_history())

    def request(self, history: Sequence[SampleMessage]) -> Json:
        agent = self.story.agent
        return {
            "model": agent.model,
            "max_tokens": 8192,
            **({} if agent.model == HAIKU else {"thinking": {"type": "adaptive"}}),
            "cache_control": {"type": "ephemeral"},
            "system": [messages.text(agent.system) | {"cache_control": {"type": "ephemeral"}}],
            "tools": [*(tool.definition() for tool in agent.tools), *map(dict, agent.server_tools)],
            "messages": [item.message for item in history],
        }

    def _bill_message(self, request: Json, history: Sequence[SampleMessage], output: int) -> Json:
        return self.cache.message_iteration([_preamble(request), *history], output, self.log.clock)

    def _bill_compaction(self, request: Json, history: Sequence[SampleMessage], output: int) -> Json:
        return self.cache.compaction_iteration([_preamble(request), *history], output, self.log.clock)

    def _thinking_tokens(self) -> int:
        """A summary's thinking is billed but not returned."""
        return self.log.random.randint(1_400, 2_800)


def notes_of(history: Sequence[SampleMessage]) -> list[str]:
    return [note for item in history for note in item.notes]


def _preamble(request: Json) -> SampleMessage:
    """Return the model, tools and system prompt, which come first in the cache. Changing any of them causes a miss."""
    return SampleMessage({key: request[key] for key in ("model", "tools", "system")}, PREAMBLE_TOKENS)
