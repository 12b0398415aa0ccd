"""The token counts that a response reports."""

from dataclasses import dataclass
from typing import NamedTuple

from compactview.history.values import BadRecord, Json, as_count, as_dict, as_dicts, as_text

REPLY_TYPES = ("message", "fallback_message")
# The type of an iteration that holds what a source states only in a total, without the calls or iterations in it.
UNLISTED = "unlisted"


class Tokens(NamedTuple):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # The part of `cache_write` that lives for an hour.

    @classmethod
    def parse(cls, entry: Json) -> "Tokens":
        written = _count(entry, "cache_creation_input_tokens")
        return cls(
            _count(entry, "input_tokens"),
            _count(entry, "output_tokens"),
            _count(entry, "cache_read_input_tokens"),
            written,
            min(written, _count(as_dict(entry.get("cache_creation")), "ephemeral_1h_input_tokens")),
        )

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


class Iteration(NamedTuple):
    type: str
    model: str
    tokens: Tokens


@dataclass(frozen=True, slots=True)
class Usage:
    top_level: Tokens
    # `usage.iterations`, or the top-level figures as the only entry. Never both.
    iterations: tuple[Iteration, ...]
    service_tier: str = ""
    speed: str = ""
    inference_geo: str = ""
    web_searches: int = 0
    # False if the figures are only a lower bound, because one is missing or they are from the start of a stream.
    final: bool = True

    @classmethod
    def parse(cls, usage: Json, *, final: bool = True, has_output: bool = True, plain_type: str = "message") -> "Usage":
        top_level = Tokens.parse(usage)
        iterations = tuple(
            Iteration(as_text(entry.get("type")) or "message", as_text(entry.get("model")), Tokens.parse(entry))
            for entry in as_dicts(usage.get("iterations"))
        )
        is_whole = bool(iterations) or None not in (usage.get("input_tokens"), usage.get("output_tokens"))
        iterations = iterations or (Iteration(plain_type, "", top_level),)
        # Gateways write a zero for a count that they do not know. No reply comes from an empty prompt.
        replies = [entry.tokens for entry in iterations if entry.type in REPLY_TYPES]
        is_zeroed = any(not tokens.prompt for tokens in replies)
        is_zeroed = is_zeroed or (has_output and not any(entry.tokens.output for entry in iterations))
        return cls(
            top_level,
            iterations,
            as_text(usage.get("service_tier")),
            as_text(usage.get("speed")),
            as_text(usage.get("inference_geo")),
            _count(as_dict(usage.get("server_tool_use")), "web_search_requests"),
            final and is_whole and not is_zeroed,
        )

    @property
    def last_reply(self) -> Tokens | None:
        """The last sampling step. Its prompt is the context size; the top-level sums overstate that in tool loops."""
        tokens = next((entry.tokens for entry in reversed(self.iterations) if entry.type in REPLY_TYPES), None)
        return tokens if tokens and tokens.prompt else None

    @property
    def is_blank(self) -> bool:
        """Whether every count is zero although the call did use tokens."""
        return not self.final and not any(any(entry.tokens) for entry in self.iterations)


def _count(entry: Json, name: str) -> int:
    value = entry.get(name)
    count = 0 if value is None else as_count(value)
    if count is None:
        raise BadRecord(f"usage field {name} is not a count")
    return count
