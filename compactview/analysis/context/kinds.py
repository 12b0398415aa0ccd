"""Sorts what a message holds into kinds of content, and guesses the tokens of each from its length.

A kind is a key of `KIND_NAMES`, or names the results of one tool (`tool:Read`) or of one MCP server (`mcp:github`).
"""

from collections.abc import Callable
from math import ceil

from compactview.analysis import secrets
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.analysis.timeline.token_counts import DEFAULT_CHARACTERS_PER_TOKEN
from compactview.history import lengths
from compactview.history.messages import Message
from compactview.history.values import Json, as_text

PREAMBLE = "preamble"
SUMMARIES = "summaries"
USER = "user"
SKILLS = "skills"
NOTICES = "notices"
OUTPUT = "output"
IMAGES = "images"
# The results of a tool whose call is not in the log. Charts also gather the smaller tools under it.
OTHER_TOOLS = "tools"
UNKNOWN = "unknown"

KIND_NAMES = {
    PREAMBLE: "System prompt and tools",
    SUMMARIES: "Summaries",
    USER: "The user's words",
    SKILLS: "Skills and hooks",
    NOTICES: "Client notices and files",
    OUTPUT: "The model's output",
    IMAGES: "Images and documents",
    OTHER_TOOLS: "Other tool results",
    UNKNOWN: "Not in the log",
}

_KIND_OF = {lengths.WORDS: USER, lengths.SKILL: SKILLS, lengths.NOTICE: NOTICES, lengths.THINKING: OUTPUT}


def name_of(kind: str) -> str:
    prefix, _, name = kind.partition(":")
    return KIND_NAMES.get(kind) or (f"Results of {name} (MCP)" if prefix == "mcp" else f"Results of {name}")


def is_tool(kind: str) -> bool:
    """Whether the kind is the results of a named tool or MCP server."""
    return kind not in KIND_NAMES


def kind_of_results(tool_call: Json) -> str:
    name, server = as_text(tool_call.get("name")), as_text(tool_call.get("server_name"))
    if name.startswith("mcp__"):
        server = name.split("__")[1]
    if name == "Skill":
        return SKILLS
    return f"{'mcp' if server else 'tool'}:{secrets.shorten(server or name, 60)}" if server or name else OTHER_TOOLS


def guess_tokens(
    entry: TimelineEntry, before: Message | None, results_kind: Callable[[str], str | None]
) -> dict[str, int]:
    """Returns tokens by kind. `before` is the message before it, and `results_kind` looks up a tool call's id."""
    guesses: dict[str, int] = {}
    for key, length in lengths.lengths(entry.message).items():
        if key == lengths.MEDIA:
            kind = IMAGES
        elif entry.is_summary:
            kind = SUMMARIES
        elif key.startswith(lengths.RESULT):
            kind = results_kind(key.removeprefix(lengths.RESULT)) or OTHER_TOOLS
        else:
            kind = _KIND_OF.get(key) or _kind_of_text(entry.message, before, results_kind)
        guesses[kind] = guesses.get(kind, 0) + ceil(length / DEFAULT_CHARACTERS_PER_TOKEN)
    return guesses


def _kind_of_text(message: Message, before: Message | None, results_kind: Callable[[str], str | None]) -> str:
    if message.voice == "assistant":
        return OUTPUT
    if before is None or message.voice != "notice":
        return NOTICES
    # The text of a skill follows the slash command or the tool call that asked for it.
    was_asked_for = before.text.startswith("<command-") or SKILLS in map(results_kind, before.tool_results)
    return SKILLS if was_asked_for else NOTICES
