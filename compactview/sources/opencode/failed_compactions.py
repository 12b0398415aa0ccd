"""Tells whether OpenCode cut the history at a compaction that failed, as release 1.19.5 does.

It records no such cut, and a session does not say which release wrote each message. So the prompt's size must show it.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from compactview.history.values import Json, as_dict, as_text
from compactview.sources.opencode.lines import KIND, milliseconds
from compactview.sources.opencode.usage import usage_of

# A prompt can shrink by less than this for other reasons, such as another agent's system prompt.
_SHRUNK_TO = 0.9


def was_cut_anyway(lines: Sequence[Json], failed: Json, version: str) -> bool:
    """Whether the prompt shrank across the failed summary, with nothing else to explain that."""
    index = lines.index(failed)
    earlier = takewhile(lambda line: not _is_summary(line), reversed(lines[:index]))
    before, after = (
        next((line for line in side if not _is_summary(line) and _prompt(line, version)), None)
        for side in (earlier, _until_next_attempt(lines[index:]))
    )
    if before is None or after is None or _info(before).get("modelID") != _info(after).get("modelID"):
        return False
    start, end = (milliseconds(line.get("created")) for line in (before, after))
    was_pruned = any(start < milliseconds(line.get("compacted")) <= end for line in lines)
    return _prompt(after, version) < _SHRUNK_TO * _prompt(before, version) and not was_pruned


def _until_next_attempt(lines: Sequence[Json]) -> Iterator[Json]:
    """Yields what follows the failed summary, up to another attempt or a turn that was undone."""
    request = _info(lines[0]).get("parentID")
    for previous, line in pairwise(lines):
        is_attempt = line[KIND] == "compaction" or (_is_summary(line) and _info(line).get("parentID") == request)
        if is_attempt or previous["id"] not in (line["id"], line.get("previous")):
            return
        yield line


def _info(line: Json) -> Json:
    return as_dict(line.get("info"))


def _is_summary(line: Json) -> bool:
    return _info(line).get("summary") is True


def _prompt(line: Json, version: str) -> int:
    provider = as_text(_info(line).get("providerID"))
    usage = usage_of(as_dict(line.get("tokens")), provider, version, has_output=False, kind="message")
    return usage.top_level.prompt if usage else 0
