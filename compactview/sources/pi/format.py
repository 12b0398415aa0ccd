"""How the lines of pi's sessions are recognised, and what the archive keeps at hand of each."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath

from compactview.history.records import Record
from compactview.history.values import Json, as_text
from compactview.sources import folders
from compactview.sources.files.limits import BadFile
from compactview.sources.interface import Guide
from compactview.sources.pi import content, entries
from compactview.sources.pi.entries import SESSION_PREFIX
from compactview.sources.pi.replay import PiBuilder
from compactview.sources.sessions.converted import ConvertedFormat

_VERSIONS = (1, 2, 3)
# A line with one of these is another client's, or an API call.
_FOREIGN_FIELDS = frozenset({"sessionId", "session_id", "parentUuid", "request", "response", "role"})
_MESSAGE_FIELDS = (
    *("role", "timestamp", "api", "provider", "model", "responseModel", "responseId", "usage", "stopReason"),
    *("errorMessage", "toolCallId", "toolName", "excludeFromContext"),
)
_ENTRY_FIELDS = (
    *("type", "id", "parentId", "timestamp", "version", "cwd", "branchedFrom", "provider", "modelId", "model", "kind"),
    *("usage", "firstKeptEntryId", "firstKeptEntryIndex", "tokensBefore", "fromHook", "targetId"),
)


class Pi(ConvertedFormat):
    name = "pi"
    description = "a pi or OpenClaw session"
    guides = (
        Guide(
            name="pi",
            where="Sessions of versions 1 to 3 in `~/.pi/agent/sessions`",
            command="compactview import ~/.pi/agent/sessions --watch",
            tells="Every message, branch and context edit, each summary with its exact cut, and each call's usage",
            lacks="Failed compactions, and what triggered one. In older sessions, a summary's cost is an estimate",
        ),
        Guide(
            name="OpenClaw",
            where="JSONL sessions in `~/.openclaw/agents`, from releases before it moved them to SQLite",
            command="compactview import ~/.openclaw/agents --watch",
            tells="The same as pi",
            lacks="The same as pi, and tool results that it trims in memory",
        ),
    )
    lines_name_session = False
    fields = dict.fromkeys(_ENTRY_FIELDS) | {"message": dict.fromkeys(_MESSAGE_FIELDS)}

    def skips(self, path: Path) -> bool:
        """OpenClaw keeps a trace beside each session, which repeats it."""
        return path.name.endswith((".trajectory.jsonl", ".trajectory-path.json"))

    def is_line(self, line: Json, session: str) -> bool:
        kind = line.get("type")
        if not isinstance(kind, str) or not _FOREIGN_FIELDS.isdisjoint(line):
            return False
        if self.named_session(line):
            if (version := line.get("version", 1)) not in _VERSIONS:
                raise BadFile(f"this is version {version!r} of pi's or OpenClaw's sessions; only 1 to 3 can be read")
            return True
        if session.startswith(SESSION_PREFIX):
            if kind == "agent_start":
                raise BadFile("this is the output of `pi --mode json`; import the session in ~/.pi/agent/sessions")
            return True
        if not session and kind == "message" and "timestamp" in line and "role" in entries.message_of(line):
            raise BadFile("this looks like a pi or OpenClaw session without its first line, which names the session")
        return False

    def label(self, line: Json) -> str:
        return "OpenClaw session" if ".openclaw" in folders.parts_of(as_text(line.get("cwd"))) else "pi session"

    def named_session(self, line: Json) -> str:
        is_header = line["type"] == "session" and as_text(line.get("id")) and ("cwd" in line or "timestamp" in line)
        return SESSION_PREFIX + line["id"] if is_header else ""

    def convert(self, line: Json) -> Json:
        return content.converted(line)

    def is_side_copy(self, fields: Json) -> bool:
        message = entries.message_of(fields)
        is_unsent = message.get("excludeFromContext") or (
            message.get("role") == "assistant" and not entries.is_reply(fields)
        )
        return bool(is_unsent) or fields["type"] in ("session_info", "context_edit")

    def line_id(self, session: str, number: int | None, fields: Json) -> str:
        return f"pi {entries.stamp(fields)}" if "timestamp" in fields else f"{session} {number}"

    def line_link_keys(self, fields: Json) -> Iterable[tuple[str, str]]:
        """A fork repeats replies and summaries with their ids. In version 1 it has no ids, but names its session."""
        if original := as_text(fields.get("branchedFrom")):
            return [("session", SESSION_PREFIX + PureWindowsPath(original).stem.rpartition("_")[2])]
        if not (entries.is_reply(fields) or fields["type"] == "compaction"):
            return ()
        return [("call", entries.identity(fields).name)]

    def session_builder(self, first_chunks: Sequence[Record]) -> PiBuilder:
        return PiBuilder(first_chunks)
