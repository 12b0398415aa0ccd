"""What became of the files that the agent had read or written, at a client's own compaction."""

from collections.abc import Iterator
from typing import Literal, TypedDict

from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.secrets import shorten
from compactview.analysis.timeline.steps import TimelineEntry
from compactview.history.content import attached_file, file_path
from compactview.history.values import as_dict, as_text

FileFate = Literal["kept", "attached again", "attached by name only", "dropped", "unknown"]
MAX_FILES = 500
_WRITING_TOOLS = ("edit", "multiedit", "write", "notebookedit")


class FileUse(TypedDict):
    path: str
    fate: FileFate
    written: bool
    # The last message that dealt with it before the compaction.
    position: int


def file_fates(compaction: AnalysedCompaction) -> list[FileUse]:
    """Returns each file with its fate. Files that the agent wrote come first, and then the most recently used."""
    boundary = compaction.step.call.boundary
    if boundary is None or compaction.summary is None:
        return []
    timeline = compaction.timeline
    after = compaction.after
    otherwise: FileFate = "dropped" if after and boundary.records_attachments else "unknown"
    fates: dict[str, FileFate] = {}
    for entry in after.entries if after else ():
        if attached := attached_file(entry.message):
            fates[attached.path] = "attached again" if attached.with_content else "attached by name only"
    uses: dict[str, FileUse] = {}
    failed = {call for entry in timeline.at(compaction.step.seen) for call in entry.message.failed_calls}
    for entry in timeline.at(compaction.step.seen):
        for path, written in _files(entry, failed):
            if entry.position in compaction.kept:
                fates[path] = "kept"
            elif entry.position in compaction.uncertain:
                fates.setdefault(path, "unknown")
            written = written or (path in uses and uses[path]["written"])
            fate = fates.get(path, otherwise)
            uses[path] = FileUse(path=shorten(path, 400), fate=fate, written=written, position=entry.position)
    return sorted(uses.values(), key=lambda use: (not use["written"], -use["position"]))[:MAX_FILES]


def _files(entry: TimelineEntry, failed: set[str]) -> Iterator[tuple[str, bool]]:
    """Yields each path, and whether it was written. A call that was rejected or failed neither read nor wrote."""
    for call in (call for id_, call in entry.message.tool_calls.items() if id_ not in failed):
        given, tool = as_dict(call.get("input")), as_text(call.get("name")).lower()
        if path := file_path(given) or (as_text(given.get("path")) if tool in ("read", *_WRITING_TOOLS) else ""):
            yield path, tool in _WRITING_TOOLS
    if (attached := attached_file(entry.message)) and attached.with_content:
        yield attached.path, False
