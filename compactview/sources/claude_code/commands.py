"""What the lines around a `/compact` command say about it. Only the client's own lines are read, from their start."""

import re
from dataclasses import dataclass

from compactview.history.calls import Boundary
from compactview.history.values import as_dict, as_text
from compactview.sources.claude_code.lines import Line

_COMPACT = re.compile(r"\s*(?:<command-message>[^<]*</command-message>\s*)?<command-name>/compact</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)
_STDERR = re.compile(r"\s*<local-command-stderr>(.*?)(?:</local-command-stderr>|$)", re.DOTALL)
_FAILED = re.compile(r"Error (?:during compaction|compacting)")


@dataclass
class Commands:
    """A `/compact` command, and an attempt, that no reply has followed yet."""

    instructions: str | None = None
    attempt: Boundary | None = None

    def compacted(self, boundary: Boundary) -> None:
        if boundary.trigger != "auto":
            boundary.instructions = boundary.instructions or self.instructions or ""
        self.instructions, self.attempt = None, boundary

    def read(self, line: Line) -> Boundary | None:
        """The failed attempt that this line reports, if any."""
        attempt = self.attempt
        if line.kind in ("assistant", "result"):
            self.instructions = self.attempt = None
        elif (given := _instructions(line)) is not None:
            # The command is written after the boundary that it made, but before a failure.
            if attempt and attempt.trigger == "manual" and attempt.kind == "summary":
                attempt.instructions = given or attempt.instructions
            else:
                self.instructions = given
            self.attempt = None
        elif (error := _failure(line, after_command=self.instructions is not None)) is not None:
            # A stream can report one failure twice.
            if not (line.is_streamed and attempt and attempt.kind == "failure"):
                failed = Boundary(kind="failure", trigger="" if self.instructions is None else "manual", error=error)
                self.compacted(failed)
                return failed
        elif line.message and line.message.text.startswith(("<command-", "<local-command-std")):
            self.instructions = None
        return None


def _instructions(line: Line) -> str | None:
    """None unless the line is the `/compact` command."""
    if line.kind not in ("user", "local_command") or not line.message or not _COMPACT.match(line.message.text):
        return None
    arguments = _ARGUMENTS.search(line.message.text)
    return arguments[1].strip() if arguments else ""


def _failure(line: Line, *, after_command: bool) -> str | None:
    """The client's words, if the line reports a failed compaction."""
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
