"""The boundary line that marks a compaction: which line holds its summary, and which earlier lines it keeps."""

import re
from collections.abc import Mapping
from datetime import datetime

from compactview.history.values import Json, as_dict, as_text
from compactview.sources.claude_code.lines import File, Line

_LAST_VERSION_WITHOUT_ATTACHMENTS = [2, 1, 74]


class Summaries:
    """Pairs boundaries with their summary lines. The oldest clients wrote no boundary, so a summary can be its own."""

    def __init__(self) -> None:
        # By the uuid of the boundary.
        self.by_boundary: dict[str, Line] = {}
        # The uuids of those summary lines.
        self.uuids: set[str] = set()
        self._seen: set[str] = set()
        # For each agent in each file, the boundary whose summary has not come yet.
        self._waiting: dict[tuple[File, str], Line] = {}

    def add(self, line: Line) -> str | None:
        """Returns the uuid of the boundary that this line is the summary of, if it is one."""
        if line.kind not in ("compact_boundary", "assistant", "user"):
            return None
        agent = line.file, line.named_agent
        if line.kind == "compact_boundary":
            self._waiting[agent] = line
        elif line.kind == "assistant":
            self._waiting.pop(agent, None)
        elif line.message:
            # A stream does not mark its summary: it is the first user message after the boundary.
            unmarked = line.is_streamed and agent in self._waiting and not line.message.tool_results
            if unmarked or line.fields.get("isCompactSummary"):
                return self._pair(self._waiting.pop(agent, line), line)
        return None

    def _pair(self, boundary: Line, summary: Line) -> str | None:
        is_copy = summary.uuid in self._seen or boundary.uuid in self.by_boundary
        self._seen.add(summary.uuid)
        if is_copy:
            return None
        self.by_boundary[boundary.uuid] = summary
        self.uuids.add(summary.uuid)
        return boundary.uuid


def summary_identity(summary: Line) -> tuple[bytes, datetime] | None:
    """Returns what a summary has in common with its copy in a fork, which may have another uuid."""
    return (summary.message.key, summary.time) if summary.message and summary.time else None


def metadata_of(boundary: Line) -> Json:
    return normalised(boundary.either("compactMetadata", "compact_metadata"))


def normalised(metadata: object) -> Json:
    """Returns it with keys in lower case and without underscores, as files and streams spell them apart."""
    return {
        name.replace("_", "").lower(): normalised(item) if isinstance(item, dict) else item
        for name, item in as_dict(metadata).items()
    }


def kept_lines(metadata: Json, parents: Mapping[str, str]) -> list[str]:
    """Returns the uuids of the lines that stay in the context. The metadata lists them, or gives the first and last."""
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


def predates_attachments(boundary: Line) -> bool:
    """Whether the client was too old to write down the files that it attaches again after a compaction."""
    version = [int(number) for number in re.findall(r"[0-9]{1,9}", as_text(boundary.fields.get("version")))[:3]]
    return bool(version) and version <= _LAST_VERSION_WITHOUT_ATTACHMENTS


def texts(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
