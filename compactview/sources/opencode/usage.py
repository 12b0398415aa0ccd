"""Reads OpenCode's token counts, whose meaning has changed from release to release."""

import re

from compactview.history.usage import Usage
from compactview.history.values import Json, as_count, as_dict

# Earlier releases took `input` as each provider gave it, and most providers count cached tokens in it.
_SUBTRACTS_CACHED_SINCE = [1, 0, 98]
_NEVER_COUNT_CACHED = ("anthropic", "amazon-bedrock", "google-vertex-anthropic")


def usage_of(tokens: Json, provider: str, version: str, *, has_output: bool, kind: str) -> Usage | None:
    """Returns None if nothing was counted."""
    cache = as_dict(tokens.get("cache"))
    stated = (tokens.get("input"), tokens.get("output"), tokens.get("reasoning"), cache.get("read"), cache.get("write"))
    prompt, output, reasoning, read, written = (as_count(count) or 0 for count in stated)
    if not (prompt or output or reasoning or read or written):
        return None
    total, cached = as_count(tokens.get("total")), read + written
    is_early = [0, 1] <= [int(number) for number in re.findall(r"\d{1,9}", version)[:3]] < _SUBTRACTS_CACHED_SINCE
    if total:
        counts_cached = total in (prompt + output, prompt + output + reasoning) and reasoning != cached
    else:
        counts_cached = is_early and provider not in _NEVER_COUNT_CACHED
    if counts_cached and prompt >= cached:
        prompt -= cached
    # `output` used to include the reasoning, except with Google's models.
    counts_reasoning = total == prompt + cached + output if total else not provider.startswith("google")
    if not counts_reasoning or reasoning > output:
        output += reasoning
    counts = {
        "input_tokens": as_count(prompt),
        "output_tokens": as_count(output),
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
    }
    return Usage.parse(counts, has_output=has_output, plain_type=kind)
