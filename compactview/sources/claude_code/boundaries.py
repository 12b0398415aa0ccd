"""What a boundary line says: where its summary is, and which lines it keeps."""

import re
from collections.abc import Iterable, Mapping

from compactview.history.values import Json, as_dict, as_text
from compactview.sources.claude_code.lines import Line

_LAST_VERSION_WITHOUT_ATTACHMENTS = [2, 1, 74]


def summaries(files: Iterable[list[Line]]) -> dict[str, Line]:
    """By the uuid of their boundary. A summary that has none, as the oldest clients wrote it, is its own."""
    found: dict[str, Line] = {}
    paired: set[str] = set()
    for lines in files:
        waiting: dict[str, Line] = {}
        for line in lines:
            if line.kind == "compact_boundary":
                waiting[line.named_agent] = line
            elif line.kind == "assistant":
                waiting.pop(line.named_agent, None)
            elif line.kind == "user" and line.message:
                # A stream has no mark of its own for a summary.
                unmarked = line.is_streamed and line.named_agent in waiting and not line.message.tool_results
                if unmarked or line.fields.get("isCompactSummary"):
                    marker = waiting.pop(line.named_agent, line)
                    if line.uuid not in paired:
                        paired.add(line.uuid)
                        found.setdefault(marker.uuid, line)
    return found


def metadata_of(marker: Line) -> Json:
    """Its keys in lower case and without underscores, since files and streams spell them differently."""

    def plain(value: Json) -> Json:
        return {
            name.replace("_", "").lower(): plain(item) if isinstance(item, dict) else item
            for name, item in value.items()
        }

    return plain(as_dict(marker.either("compactMetadata", "compact_metadata")))


def kept_lines(metadata: Json, parents: Mapping[str, str]) -> list[str]:
    if listed := texts(as_dict(metadata.get("preservedmessages")).get("uuids")):
        return listed
    segment = as_dict(metadata.get("preservedsegment"))
    head, tail = as_text(segment.get("headuuid")), as_text(segment.get("tailuuid"))
    walked: dict[str, None] = {}
    uuid = tail
    while uuid and uuid not in walked and head not in walked:
        walked[uuid] = None
        uuid = parents.get(uuid, "")
    # A walk that misses the head would keep the whole history.
    return list(reversed(walked)) if head in walked else [uuid for uuid in (head, tail) if uuid]


def predates_attachments(marker: Line) -> bool:
    version = [int(number) for number in re.findall(r"[0-9]{1,9}", as_text(marker.fields.get("version")))[:3]]
    return bool(version) and version <= _LAST_VERSION_WITHOUT_ATTACHMENTS


def texts(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
