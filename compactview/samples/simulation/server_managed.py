"""Simulated clients whose context the server manages, by threshold compaction, context editing or threads."""

from collections.abc import Sequence
from dataclasses import replace

from compactview.samples import messages
from compactview.samples.messages import Json, SampleMessage
from compactview.samples.simulation.client import Client, notes_of
from compactview.samples.simulation.usage import CACHE_SECONDS
from compactview.samples.story import Page, Story


class ThresholdClient(Client):
    """The server compacts whenever the context passes the trigger; the client drops what precedes the block."""

    betas = ("compact-2026-01-12",)

    def __init__(self, story: Story, *, trigger: int = 90_000, pause: bool = False, failures: int = 0) -> None:
        super().__init__(story)
        self._trigger = trigger
        self._pause = pause
        self._failures_left = failures

    def summary_of(self, entries: Sequence[SampleMessage]) -> str:
        """Add the unanswered prompt to the summary, because the trigger can fire in the middle of a turn."""
        prompt = self.story.turns[len(notes_of(entries))].prompt
        pending = f'The user asked: "{prompt}" This is not answered yet, {len(self.log.calls)} steps into the task.'
        return f"{super().summary_of(entries)}\n\n## In progress\n{pending}"

    def request(self, entries: Sequence[SampleMessage]) -> Json:
        trigger = {"type": "input_tokens", "value": self._trigger}
        edit = {"type": "compact_20260112", "trigger": trigger, "pause_after_compaction": self._pause}
        return super().request(entries) | {"context_management": {"edits": [edit]}}

    def _respond(self, reply: SampleMessage, stop_reason: str) -> Json:
        request = self.request(self.history)
        if not self._is_over_trigger():
            return super()._respond(reply, stop_reason)
        block, compacted = self._compact(request)
        if self._pause:
            self.log.success(request, [block], [compacted], "compaction")
            return super()._respond(reply, stop_reason)
        answered = self._bill_message(request, self.history, reply.tokens)
        content = [block, *reply.message["content"]]
        self._keep_as_one_message(content, self.history.pop(), reply)
        return self.log.success(request, content, [compacted, answered], stop_reason)

    def _fetch_and_respond(self, page: Page, reply: SampleMessage) -> None:
        """Record a reply with a web fetch.

        The trigger is checked before and after the fetch, so it can hold two blocks.
        """
        request = self.request(self.history)
        use_id = self.log.new_id("srvtoolu_01")
        use = {"type": "server_tool_use", "id": use_id, "name": "web_fetch", "input": {"url": page.url}}
        result = messages.web_fetch_result(use_id, page.url, messages.document(page.title, page.excerpt))
        fetch = messages.message("assistant", use, result, tokens=page.tokens)
        content: list[Json] = []
        iterations: list[Json] = []
        steps_in_view = 0
        for step, output in ((fetch, messages.estimate_tokens(use)), (reply, reply.tokens)):
            if self._is_over_trigger():
                block, compacted = self._compact(request)
                content.append(block)
                iterations.append(compacted)
                steps_in_view = 1
            iterations.append(self._bill_message(request, self.history, output))
            content += step.message["content"]
            self.history.append(step)
            steps_in_view += 1
        steps = self.history[-steps_in_view:]
        del self.history[-steps_in_view:]
        self._keep_as_one_message(content, *steps)
        response = self.log.success(request, content, iterations, "end_turn")
        response["usage"]["server_tool_use"] = {"web_search_requests": 0, "web_fetch_requests": 1}

    def _is_over_trigger(self) -> bool:
        return self._context_tokens() > self._trigger

    def _compact(self, request: Json) -> tuple[Json, Json]:
        """Replace the history with a compaction block, or append an empty block on failure.

        Return the block and its usage.
        """
        summarised = self.history
        if self._failures_left:
            self._failures_left -= 1
            block = messages.compaction(None)
            self.history = [*summarised, messages.message("assistant", block)]
        else:
            block = messages.compaction(self.summary_of(summarised))
            self.history = [messages.message("assistant", block, notes=notes_of(summarised))]
        return block, self._bill_compaction(request, summarised, self.history[-1].tokens + self._thinking_tokens())

    def _keep_as_one_message(self, content: Sequence[Json], *steps: SampleMessage) -> None:
        self.history.append(
            messages.message("assistant", *content, tokens=messages.total_tokens(steps), notes=notes_of(steps))
        )


class GatewayClient(ThresholdClient):
    """Asks for threshold compaction through a gateway that does not pass the request for it on."""

    def _is_over_trigger(self) -> bool:
        return False


class EditingClient(Client):
    """The server clears old tool results from what the model reads; the client's history stays whole."""

    betas = ("context-management-2025-06-27",)
    PLACEHOLDER_TOKENS = 20

    def __init__(self, story: Story, trigger: int = 80_000, results_kept: int = 3) -> None:
        super().__init__(story)
        self._trigger = trigger
        self._results_kept = results_kept
        self._cleared: list[int] = []

    def request(self, entries: Sequence[SampleMessage]) -> Json:
        edit = {
            "type": "clear_tool_uses_20250919",
            "trigger": {"type": "input_tokens", "value": self._trigger},
            "keep": {"type": "tool_uses", "value": self._results_kept},
        }
        return super().request(entries) | {"context_management": {"edits": [edit]}}

    def _visible_history(self) -> Sequence[SampleMessage]:
        return [
            replace(item, tokens=self.PLACEHOLDER_TOKENS) if index in self._cleared else item
            for index, item in enumerate(self.history)
        ]

    def _respond(self, reply: SampleMessage, stop_reason: str) -> Json:
        if self._context_tokens() > self._trigger:
            results = [index for index, item in enumerate(self.history) if item.is_tool_result]
            self._cleared = results[: -self._results_kept]
        response = super()._respond(reply, stop_reason)
        applied = {
            "type": "clear_tool_uses_20250919",
            "cleared_tool_uses": len(self._cleared),
            "cleared_input_tokens": messages.total_tokens(self.history)
            - messages.total_tokens(self._visible_history()),
        }
        response["context_management"] = {"applied_edits": [applied] if self._cleared else []}
        return response


class ThreadClient(Client):
    """The server holds the history, and a call carries only what is new. An idle thread is created again."""

    betas = ("message-threads-2026-08-12",)

    def __init__(self, story: Story) -> None:
        super().__init__(story)
        self._previous_id: str | None = None
        self._messages_on_server = 0
        self._expires_at = 0.0

    def _respond(self, reply: SampleMessage, stop_reason: str) -> Json:
        request = self.request(self.history)
        billed = self._bill_message(request, self.history, reply.tokens)
        response = self.log.success(self._threaded(request), reply.message["content"], [billed], stop_reason)
        self.history.append(reply)
        self._previous_id = response["id"]
        self._messages_on_server = len(self.history)
        self._expires_at = self.log.clock + CACHE_SECONDS
        return response

    def _threaded(self, request: Json) -> Json:
        if self._previous_id is None or self.log.clock > self._expires_at:
            return request | {"thread": {"type": "create"}}
        return {key: value for key, value in request.items() if key not in {"system", "tools"}} | {
            "thread": {"type": "continue", "previous_message_id": self._previous_id},
            "messages": request["messages"][self._messages_on_server :],
        }
