"""What differs between clients when their costs are to be lowered: their limits, and the settings to change.

tests/real_client/test_settings.py tries Claude Code's settings on the program itself.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from django.db.models import QuerySet

from compactview.history import calls
from compactview.store.models import Conversation

# Claude Code compacts this many tokens before its window is full, to leave room for the summary.
AUTO_COMPACT_RESERVE = 33_000
_SMALLEST_WINDOW = 100_000
_SETTINGS = "In Claude Code's `settings.json`, set"


@dataclass(frozen=True, eq=False)
class Client:
    name: str
    # What its conversations are called.
    noun: str
    lowest_trigger: int
    # Whether a trigger above today's can be set. Claude Code's is already as high as the model's window allows.
    can_compact_later: bool
    # Whether the setting for the one-hour cache reaches subagents.
    caches_subagents_alike: bool
    # In tokens: the most of a first prompt that is taken for preamble, and the part that a team cannot trim.
    max_preamble: int
    own_preamble: int
    # These say how to make each change. Backticks mark code.
    set_trigger: Callable[[int], str]
    turn_on_cache: str
    # By the keys of `BREAK_REASONS` that the client's user can avoid.
    avoid_break: dict[str, str]
    use_hourly_cache: str
    compact_before_breaks: str
    trim_preamble: str
    trim_output: dict[str, str]
    trim_other_output: str
    # What makes more compactions lose less.
    limit_losses: str = ""


CLAUDE_CODE = Client(
    name=calls.CLAUDE_CODE,
    noun="session",
    lowest_trigger=_SMALLEST_WINDOW - AUTO_COMPACT_RESERVE,
    can_compact_later=False,
    caches_subagents_alike=False,
    max_preamble=50_000,
    own_preamble=20_000,
    set_trigger=lambda trigger: (
        f'{_SETTINGS} `"autoCompactWindow": {trigger + AUTO_COMPACT_RESERVE}`. '
        f"It compacts {AUTO_COMPACT_RESERVE:,} below that."
    ),
    turn_on_cache="Unset `DISABLE_PROMPT_CACHING`, and see that no gateway drops `cache_control`.",
    avoid_break={
        "model": "Choose the model when a session starts, or right after `/compact`.",
        "tools": "Connect MCP servers before a session starts, not during it.",
        "settings": "Choose thinking and effort when a session starts.",
    },
    use_hourly_cache=f'{_SETTINGS} `"promptCacheTtl": "1h"`.',
    compact_before_breaks="Type `/compact` before you leave, not when you come back.",
    trim_preamble="`/context` shows what it holds. Shorten `CLAUDE.md`, and turn off unused MCP servers and skills.",
    trim_output={
        "tool:Bash": f'Use quiet flags for tests and builds. {_SETTINGS} `"bashOutputMaxChars": 10000`.',
        "tool:Read": "Ask in `CLAUDE.md` to search first and read line ranges, and split the largest files.",
    },
    trim_other_output="Have it return less, or use it from a subagent. `MAX_MCP_OUTPUT_TOKENS` caps an MCP tool.",
    limit_losses="Run `compactview hook install` first: it puts users' words back after each compaction.",
)

API = Client(
    name="API",
    noun="conversation",
    lowest_trigger=50_000,
    can_compact_later=True,
    caches_subagents_alike=True,
    max_preamble=20_000,
    own_preamble=0,
    set_trigger=lambda trigger: (
        f'Give the `compact_20260112` edit `"trigger": {{"type": "input_tokens", "value": {trigger}}}`. '
        "A client that compacts on demand should ask at that size."
    ),
    turn_on_cache='Add `"cache_control": {"type": "ephemeral"}` to each request.',
    avoid_break={
        "model": "Keep one model for a whole conversation.",
        "tools": "Send the same tools, in the same order, with every call of a conversation.",
        "system": "Keep the system prompt fixed, and put what changes, such as the time, in the latest message.",
        "settings": "Keep `thinking`, `tool_choice`, effort and speed the same for a whole conversation.",
    },
    use_hourly_cache='Add `"ttl": "1h"` to each `cache_control`.',
    compact_before_breaks='Send `"compaction": {"type": "summarize"}` within minutes of the last call before it.',
    trim_preamble="Shorten the system prompt, and give rarely used tools `defer_loading`.",
    trim_output={},
    trim_other_output="Cap or page what the tool returns.",
)

OTHER_AGENT = replace(
    API,
    name="other agents",
    noun="session",
    can_compact_later=False,
    set_trigger=lambda trigger: f"Lower the agent's context limit until it compacts at {trigger:,} tokens.",
    turn_on_cache="Turn on prompt caching in the agent, and see that no gateway drops `cache_control`.",
    avoid_break=CLAUDE_CODE.avoid_break,
    use_hourly_cache="Turn on the agent's setting for the one-hour prompt cache, if it has one.",
    compact_before_breaks=CLAUDE_CODE.compact_before_breaks,
    trim_preamble="Shorten `AGENTS.md`, and turn off MCP servers and skills that nobody uses.",
    trim_other_output="Ask in `AGENTS.md` for quiet flags and line ranges, or have the tool return less.",
)

PI = replace(
    OTHER_AGENT,
    name=calls.PI,
    set_trigger=lambda trigger: (
        f"In pi's `settings.json`, set `compaction.reserveTokens` to the model's context window less {trigger:,}."
    ),
    use_hourly_cache="Start pi with `PI_CACHE_RETENTION=long`.",
)

OPENCODE = replace(
    OTHER_AGENT,
    name=calls.OPENCODE,
    set_trigger=lambda trigger: (
        f"In `opencode.json`, lower the model's `limit.context` until it compacts at {trigger:,} tokens."
    ),
)

CLIENTS = (CLAUDE_CODE, API, OTHER_AGENT, PI, OPENCODE)
_BY_NAME = {client.name: client for client in CLIENTS}


def clients_of(conversations: QuerySet[Conversation]) -> dict[str, Client]:
    return {
        pk: _BY_NAME.get(name, OTHER_AGENT if from_transcript else API)
        for pk, name, from_transcript in conversations.values_list("pk", "client", "from_transcript")
    }
