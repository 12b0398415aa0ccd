"""Tells whether OpenCode cut the history at a compaction that failed, as release 1.19.5 does.

It records no such cut, and a session does not say which release wrote each message. So the prompt's size must show it.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from compactview.history.values import Json, as_dict, as_text
from compactview.sources.opencode.lines import KIND, milliseconds
from compactview.sources.opencode.usage import usage_of

# A prompt that keeps more than this share of its size may have shrunk for another reason, such as a change of agent.
_LARGEST_SHARE_LEFT = 0.9


def was_cut_anyway(lines: Sequence[Json], failed: Json, version: str) -> bool:
    """Whether the prompt shrank across the failed summary, with nothing else to explain that."""
    index = lines.index(failed)
    before = _first_measured_reply(_back_to_last_attempt(lines[: index + 1]), version)
    after = _first_measured_reply(_until_next_attempt(lines[index:]), version)
    if before is None or after is None or _info(before).get("modelID") != _info(after).get("modelID"):
        return False
    start, end = milliseconds(before.get("created")), milliseconds(after.get("created"))
    was_pruned = any(start < milliseconds(line.get("compacted")) <= end for line in lines)
    return _prompt_tokens(after, version) < _LARGEST_SHARE_LEFT * _prompt_tokens(before, version) and not was_pruned


def _first_measured_reply(lines: Iterator[Json], version: str) -> Json | None:
    return next((line for line in lines if not _is_summary(line) and _prompt_tokens(line, version)), None)


def _back_to_last_attempt(lines: Sequence[Json]) -> Iterator[Json]:
    """Yields what precedes the failed summary, newest first, up to another attempt or a turn that was undone."""
    for following, line in pairwise(reversed(lines)):
        if _is_summary(line) or not _continues(following, line):
            return
        yield line


def _until_next_attempt(lines: Sequence[Json]) -> Iterator[Json]:
    """Yields what follows the failed summary, up to another attempt or a turn that was undone."""
    request = _info(lines[0]).get("parentID")
    for previous, line in pairwise(lines):
        is_attempt = line[KIND] == "compaction" or (_is_summary(line) and _info(line).get("parentID") == request)
        if is_attempt or not _continues(line, previous):
            return
        yield line


def _continues(line: Json, previous: Json) -> bool:
    """False where the user undid a turn, so that the line goes on from an earlier message."""
    return previous["id"] in (line["id"], line.get("previous"))


def _info(line: Json) -> Json:
    return as_dict(line.get("info"))


def _is_summary(line: Json) -> bool:
    return _info(line).get("summary") is True


def _prompt_tokens(line: Json, version: str) -> int:
    provider = as_text(_info(line).get("providerID"))
    usage = usage_of(as_dict(line.get("tokens")), provider, version, has_output=False, kind="message")
    return usage.top_level.prompt if usage else 0
