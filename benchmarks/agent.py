"""Made-up agents for the benchmarks, which compact regularly and so keep their requests the same size."""

import json
import random
from datetime import UTC, datetime, timedelta
from typing import Any

CALLS_PER_COMPACTION = 20


class Agent:
    def __init__(self, name: str) -> None:
        self.name = name
        self.calls = 0
        self.messages: list[dict[str, Any]] = []
        self._random = random.Random(name)
        self._start = datetime.now(UTC)

    def call(self) -> bytes:
        """The log line of its next call."""
        return self.compact() if self.calls % CALLS_PER_COMPACTION == CALLS_PER_COMPACTION // 2 else self.turn()

    def turn(self) -> bytes:
        self.messages.append({"role": "user", "content": self._words(2000)})
        return self._line({"type": "text", "text": self._words(400)}, "end_turn", self.messages)

    def compact(self) -> bytes:
        block = {"type": "compaction", "content": self._words(1000), "signature": f"sig_{self.name}_{self.calls}"}
        return self._line(block, "compaction", [], compaction={"type": "summarize"})

    def _words(self, length: int) -> str:
        return "".join(self._random.choices("etaoinshr  ", k=length))

    def _line(self, block: dict[str, Any], stop_reason: str, kept: list[dict[str, Any]], **parameters: Any) -> bytes:
        self.calls += 1
        model, reply = "claude-sonnet-4-6", {"role": "assistant", "content": [block]}
        usage = {"input_tokens": 300 * len(self.messages), "output_tokens": 100}
        response = {"id": f"msg_{self.name}_{self.calls}", "type": "message", "model": model, "usage": usage}
        record = {
            "project": self.name,
            "started_at": (self._start + timedelta(seconds=self.calls)).isoformat(),
            "request": {"model": model, "max_tokens": 4096, "messages": self.messages, **parameters},
            "response": response | reply | {"stop_reason": stop_reason},
        }
        self.messages = [*kept, reply]
        return json.dumps(record).encode() + b"\n"


class TranscriptAgent(Agent):
    """The same conversation, as the lines of a Claude Code transcript."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._lines = 0

    def turn(self) -> bytes:
        self.calls += 1
        self.messages.append({"role": "user", "content": self._words(2000)})
        reply = {
            "id": f"msg_{self.name}_{self.calls}",
            "role": "assistant",
            "model": "claude-sonnet-4-6",
            "content": [{"type": "text", "text": self._words(400)}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 8000 * len(self.messages), "output_tokens": 100},
        }
        return self._entry("user", message=self.messages[-1]) + self._entry("assistant", message=reply)

    def compact(self) -> bytes:
        self.calls += 1
        self.messages = [{"role": "user", "content": self._words(1000)}]
        boundary = self._entry("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=self._last_uuid)
        return boundary + self._entry("user", message=self.messages[0], isCompactSummary=True)

    @property
    def _last_uuid(self) -> str | None:
        return f"{self.name}-{self._lines}" if self._lines else None

    def _entry(self, kind: str, **fields: Any) -> bytes:
        parent = self._last_uuid
        self._lines += 1
        time = (self._start + timedelta(seconds=self._lines)).isoformat()
        line = {"type": kind, "uuid": self._last_uuid, "parentUuid": parent, "timestamp": time}
        return json.dumps(line | {"sessionId": self.name, "cwd": f"/{self.name}"} | fields).encode() + b"\n"
