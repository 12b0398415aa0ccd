"""What the lines around a `/compact` command say: the user's instructions, and whether the compaction failed.

The patterns match only at the start of a line's text, so that a message which quotes them is not taken for one.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from compactview.history.calls import Boundary, Call
from compactview.history.values import as_dict, as_text
from compactview.sources.claude_code.lines import File, Line
from compactview.sources.sessions.undo import UndoableDict, UndoLog

_COMPACT = re.compile(r"\s*(?:<command-message>[^<]*</command-message>\s*)?<command-name>/compact</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)
_STDERR = re.compile(r"\s*<local-command-stderr>(.*?)(?:</local-command-stderr>|$)", re.DOTALL)
_FAILED = re.compile(r"Error (?:during compaction|compacting)")


class _Recent(NamedTuple):
    """What has happened since an agent's last reply."""

    # The arguments of a `/compact` command whose outcome has not been seen yet.
    instructions: str | None = None
    # The key of the call for a compaction that succeeded.
    compaction: str = ""
    failed: bool = False


_NOTHING = _Recent()


class Commands:
    """Follows the commands of each agent in each file, and adds their instructions to the compactions in `calls`."""

    def __init__(self, log: UndoLog, calls: UndoableDict[str, Call]) -> None:
        self._calls = calls
        self._recent = UndoableDict[tuple[File, str], _Recent](log)

    def compacted(self, line: Line, agent: str, key: str) -> None:
        """Takes note that the line is the boundary of the compaction with this key."""
        given, boundary = self._recent.get((line.file, agent), _NOTHING).instructions, self._calls[key].boundary
        if given and boundary and boundary.trigger != "auto" and not boundary.instructions:
            self._calls[key] = replace(self._calls[key], boundary=replace(boundary, instructions=given))
        self._recent[line.file, agent] = _Recent(compaction=key)

    def read(self, line: Line, agent: str) -> Boundary | None:
        """Returns the failed compaction that the line reports, if any."""
        recent = after = self._recent.get((line.file, agent), _NOTHING)
        failure = None
        if line.kind in ("assistant", "result"):
            after = _NOTHING
        elif (given := _instructions(line)) is not None:
            after = self._read_command(given, recent)
        elif (error := _failure(line, after_command=recent.instructions is not None)) is not None:
            # A stream can report one failure twice.
            if not (line.is_streamed and recent.failed):
                trigger = "" if recent.instructions is None else "manual"
                failure = Boundary(kind="failure", trigger=trigger, error=error, instructions=recent.instructions or "")
                after = _Recent(failed=True)
        elif line.message and line.message.text.startswith(("<command-", "<local-command-std")):
            after = recent._replace(instructions=None)
        if after != recent:
            self._recent[line.file, agent] = after
        return failure

    def _read_command(self, given: str, recent: _Recent) -> _Recent:
        """The client writes the command after the boundary that it made, but before a failure."""
        call = self._calls.get(recent.compaction)
        if call is None or call.boundary is None or call.boundary.trigger != "manual":
            return _Recent(instructions=given)
        if given:
            self._calls[recent.compaction] = replace(call, boundary=replace(call.boundary, instructions=given))
        return _Recent(instructions=recent.instructions)


def _instructions(line: Line) -> str | None:
    """Returns the arguments of the `/compact` command, or None if the line is not that command."""
    if line.kind not in ("user", "local_command") or not line.message or not _COMPACT.match(line.message.text):
        return None
    arguments = _ARGUMENTS.search(line.message.text)
    return arguments[1].strip() if arguments else ""


def _failure(line: Line, *, after_command: bool) -> str | None:
    """Returns the client's error message if the line reports a failed compaction, and otherwise None."""
    if line.fields.get("compact_result") == "failed":
        return as_text(line.fields.get("compact_error"))
    if line.message is None:
        return None
    if line.kind == "synthetic":
        ran = as_dict(line.fields.get("local_command_run")).get("command") == "compact"
        failed = as_dict(line.fields.get("local_command_outcome")).get("kind") == "failed"
        return line.message.text if ran and failed else None
    error = _STDERR.match(line.message.text) if line.kind in ("user", "local_command") else None
    if error and (after_command or _FAILED.search(error[1])) and "cancel" not in error[1].lower():
        return error[1].strip()
    return None
