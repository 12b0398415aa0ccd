"""Simulates the prompt cache, and builds the `usage` object of a response."""

from collections.abc import Sequence

from compactview.samples.messages import Json, SampleMessage, total_tokens

CACHE_SECONDS = 300
TOKENS_AFTER_BREAKPOINT = 4
COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class PromptCache:
    """Remembers the last prompt written, until it has been idle for five minutes."""

    def __init__(self) -> None:
        self._prompt: Sequence[SampleMessage] = ()
        self._expires_at = 0.0

    def message_iteration(self, prompt: Sequence[SampleMessage], output: int, at: float) -> Json:
        read = self._read(prompt, at)
        self._prompt = tuple(prompt)
        return iteration("message", TOKENS_AFTER_BREAKPOINT, output, read, total_tokens(prompt) - read)

    def compaction_iteration(self, prompt: Sequence[SampleMessage], output: int, at: float) -> Json:
        """Return the usage of a summary. It writes nothing to the cache, since the prompt is about to be replaced."""
        read = self._read(prompt, at)
        return iteration("compaction", TOKENS_AFTER_BREAKPOINT + total_tokens(prompt) - read, output, read)

    def _read(self, prompt: Sequence[SampleMessage], at: float) -> int:
        if at > self._expires_at:
            self._prompt = ()
        self._expires_at = at + CACHE_SECONDS
        read = 0
        for cached, sent in zip(self._prompt, prompt, strict=False):
            if cached != sent:
                break
            read += sent.tokens
        return read


def iteration(kind: str, uncached: int = 0, output: int = 0, read: int = 0, written: int = 0) -> Json:
    counts = dict(zip(COUNTS, (uncached, output, read, written), strict=True))
    return {"type": kind, **counts, "cache_creation": _cache_creation(written)}


def usage(iterations: Sequence[Json]) -> Json:
    """Return a response's `usage`. As in the API, the top-level counts leave out compaction iterations."""
    totals = {count: sum(item[count] for item in iterations if item["type"] == "message") for count in COUNTS}
    return {
        **totals,
        "cache_creation": _cache_creation(totals["cache_creation_input_tokens"]),
        "service_tier": "standard",
        "iterations": list(iterations),
    }


def _cache_creation(written: int) -> Json:
    return {"ephemeral_5m_input_tokens": written, "ephemeral_1h_input_tokens": 0}
