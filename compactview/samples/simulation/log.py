"""Records the calls of one simulated conversation, and keeps its clock and its random ids."""

import string
from collections.abc import Sequence
from random import Random

from compactview.samples.messages import Json
from compactview.samples.simulation.usage import usage
from compactview.samples.story import Story

OUTPUT_TOKENS_PER_SECOND = 70


class Log:
    """The calls so far, each with its time in seconds since the conversation began.

    The same story gives the same log.
    """

    def __init__(self, story: Story, betas: Sequence[str]) -> None:
        self.random = Random(story.title)
        self.clock = 0.0
        self.calls: list[tuple[float, Json]] = []
        self._story = story
        self._betas = betas

    def new_id(self, prefix: str, length: int = 22) -> str:
        return prefix + "".join(self.random.choices(string.ascii_letters + string.digits, k=length))

    def wait(self, shortest: float, longest: float) -> None:
        self.clock += self.random.uniform(shortest, longest)

    def success(self, request: Json, content: Sequence[Json], iterations: Sequence[Json], stop_reason: str) -> Json:
        response = {
            "id": self.new_id("msg_01"),
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": list(content),
            "stop_reason": stop_reason,
            "stop_sequence": None,
            "usage": usage(iterations),
        }
        writing = sum(item["output_tokens"] for item in iterations) / OUTPUT_TOKENS_PER_SECOND
        self._record(request, response, 200, writing)
        return response

    def error(self, request: Json, status: int, kind: str, code: str, message: str) -> None:
        error = {"type": kind, "message": message} | ({"details": {"error_code": code}} if code else {})
        self._record(request, {"type": "error", "error": error}, status, 0)

    def _record(self, request: Json, response: Json, status: int, writing: float) -> None:
        seconds = self.random.uniform(0.7, 2.4) + writing
        record = {
            "duration_ms": round(seconds * 1000),
            "request_id": self.new_id("req_01"),
            "user": self._story.user,
            "tags": {"synthetic": "true", "agent": self._story.agent.name},
            "betas": list(self._betas),
            "status": status,
            "request": request,
            "response": response,
        }
        self.calls.append((self.clock, record))
        self.clock += seconds
        self.wait(0.05, 0.3)
