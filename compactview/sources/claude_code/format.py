"""How the lines of Claude Code's transcripts are recognised, taken apart for the archive and put together again."""

from collections.abc import Container, Iterable, Sequence
from pathlib import Path

from compactview.history.messages import VOICE_KEY, Message
from compactview.history.records import DEFAULT_PROJECT, Record
from compactview.history.usage import Usage
from compactview.history.values import BadRecord, Json, as_text
from compactview.sources.claude_code import extracts, names, progress
from compactview.sources.claude_code.builder import TranscriptBuilder
from compactview.sources.claude_code.lines import HISTORY_TYPES, SYNTHETIC_MODEL, is_by_machine, line_id
from compactview.sources.claude_code.replies import block_identity
from compactview.sources.credentials import scrub
from compactview.sources.interface import CallBuilder, Guide
from compactview.sources.messages_api import exchange
from compactview.sources.sessions.chunks import Extract, SplitLine, lines_of
from compactview.sources.sessions.format import SessionFormat
from compactview.sources.sessions.grouping import SessionGroups

# The kinds of line that can stand before any that names the session.
_BOOKKEEPING = frozenset({*names.TITLE_FIELDS, "file-history-snapshot", "queue-operation", "last-prompt"})
_PROGRESS_FIELDS = ("type", "uuid", "parentUuid")
_SUBAGENT_PROGRESS_FIELDS = (*_PROGRESS_FIELDS, "isSidechain", "agentId")
# The fields that the replay reads. All others, such as the second copy of each tool result, are kept only for export.
_FIELDS = frozenset(
    {*_PROGRESS_FIELDS, "subtype", "timestamp", "logicalParentUuid", "logical_parent_uuid", "requestId"}
    | {"isSidechain", "agentId", "parent_tool_use_id", "isCompactSummary", "usage", "modelUsage"}
    | {"compactMetadata", "compact_metadata", "microcompactMetadata", "compact_result", "compact_error"}
    | {"local_command_run", "local_command_outcome"}
)
_BOUNDARY_FIELDS = _FIELDS | {"version"}
# An export needs these even after a purge, to say which session a line is in and whether a person wrote it.
_KEPT_AFTER_PURGE = ("sessionId", "session_id", "isMeta", "isSynthetic")


class ClaudeCode(SessionFormat):
    name = "transcript"
    description = "a Claude Code transcript, an Agent SDK stream"
    guides = (
        Guide(
            name="Claude Code and the Agent SDK",
            where="Transcripts in `~/.claude/projects`",
            command="compactview import ~/.claude/projects --watch",
            tells="Every message, summary and subagent, and each reply's usage",
            lacks="Tool definitions and the exact request. A summary's cost is often an estimate",
        ),
    )
    version = 1

    def reads_late(self, path: Path) -> bool:
        """A subagent's file takes its project from its session's file."""
        return path.name.startswith("agent-")

    def is_line(self, line: Json, session: str) -> bool:
        kind = line.get("type")
        if not isinstance(kind, str):
            return False
        is_marked = self.named_session(line) or kind in _BOOKKEEPING or "parentUuid" in line
        if kind and is_marked and "request" not in line and "response" not in line:
            return True
        # The client adds new kinds of line all the time, so within a session any line that is no API call is taken.
        return bool(session) and exchange.recognise(line) is None

    def label(self, line: Json) -> str:
        return "SDK stream" if "session_id" in line else "transcript"

    def named_session(self, line: Json) -> str:
        return as_text(line.get("sessionId") or line.get("session_id"))

    def named_project(self, line: Json, file: str) -> str:
        folder = as_text(line.get("cwd"))
        return folder and (names.project_name(folder, file) or DEFAULT_PROJECT)

    def project_of(self, first_chunk: Record) -> str:
        return names.repository(first_chunk)

    def working_directory(self, record: Record) -> str:
        return names.working_directory(record)

    def names_user(self, record: Record) -> bool:
        return bool(names.user(record))

    def call_builder(self) -> CallBuilder:
        return names.NamedCalls(SessionGroups(self._copied_line_keys, self.session_builder))

    def is_preliminary(self, line: Json) -> bool:
        return "cwd" not in line and "message" not in line

    def split_line(self, line: Json) -> SplitLine:
        kind, wanted, rest = line.get("type"), _field_names(line), line.copy()
        fields = {name: rest.pop(name) for name in line if name in wanted}
        message = None
        if kind in ("user", "assistant"):
            fields["message"], message = _split_message(rest.pop("message", None), line)
        elif kind == "attachment" and isinstance(line.get("attachment"), dict):
            message = _take_attachment(rest, line)
        elif kind == "system":
            # A failed request is written down with its response's headers.
            rest |= {name: scrub(rest[name]) for name in ("error", "cause") if name in rest}
            if line.get("subtype") == "local_command":
                message = {"role": "user", "content": as_text(line.get("content")), VOICE_KEY: "notice"}
        return SplitLine(fields, message, rest)

    def extract(self, line: Json) -> Extract:
        return extracts.extract(line)

    def is_side_copy(self, fields: Json) -> bool:
        """The message in a `progress` line is part of a subagent's history."""
        return fields.get("type") not in (*HISTORY_TYPES, "progress")

    def join_line(self, fields: Json, message: Message | None, rest: Json) -> Json:
        line = fields | rest
        if message and "message" in fields:
            line["message"] = fields["message"] | {"content": message.body["content"]}
        elif message and fields["type"] == "attachment" and "attachment" not in rest:
            line["attachment"] = _as_attachment(message)
        elif message and fields["type"] == "system":
            line.setdefault("content", message.text)
        elif message and fields["type"] == "progress":
            line = progress.with_content(line, message.body["content"])
        elif message and fields["type"] in extracts.TEXT_FIELDS:
            line.setdefault(extracts.TEXT_FIELDS[fields["type"]], message.body["content"])
        return line

    def rest_without_text(self, rest: Json) -> Json:
        kept = {name: rest[name] for name in _KEPT_AFTER_PURGE if name in rest}
        return kept | {"isMeta": True} if is_by_machine(rest) else kept

    def line_id(self, session: str, number: int | None, fields: Json) -> str:
        return line_id(session, number, fields)

    def line_link_keys(self, fields: Json) -> Iterable[tuple[str, str]]:
        """A fork repeats its session's replies and compactions, and API traffic has the same response ids."""
        if fields["type"] == "progress" and "data" in fields:
            fields = progress.inner_fields(fields)
        if fields["type"] == "assistant" and fields["message"].get("model") != SYNTHETIC_MODEL:
            return [("call", as_text(fields["message"].get("id")))]
        if fields.get("isCompactSummary") or fields.get("subtype") == "compact_boundary":
            return [("line", as_text(fields.get("uuid")))]
        return ()

    def _copied_line_keys(self, chunk: Record) -> set[tuple[str, str]]:
        """Returns what the chunk shares with a fork. A response id is not enough: a relay may give one to all."""
        keys = {key for key in self.link_keys(chunk) if key[0] != "call"}
        for _, fields, message in lines_of(chunk):
            if fields["type"] == "assistant" and message and fields["message"].get("model") != SYNTHETIC_MODEL:
                keys.add(("block", repr(block_identity(fields["message"], message))))
                keys.update([("line", uuid)] if (uuid := as_text(fields.get("uuid"))) else [])
        return keys

    def session_builder(self, first_chunks: Sequence[Record]) -> TranscriptBuilder:
        return TranscriptBuilder(first_chunks)


def _field_names(line: Json) -> Container[str]:
    if line.get("type") == "progress":
        return _SUBAGENT_PROGRESS_FIELDS if line.get("isSidechain") else _PROGRESS_FIELDS
    return _BOUNDARY_FIELDS if line.get("subtype") == "compact_boundary" else _FIELDS


def _split_message(message: object, line: Json) -> tuple[Json, Json]:
    """Returns the line's `message` without its content, and the content as a message for the archive."""
    if not isinstance(message, dict) or not isinstance(message.get("content"), str | list):
        raise BadRecord("this line's message has no content")
    if isinstance(message.get("usage"), dict):
        Usage.parse(message["usage"])  # Refuses bad figures now, while the line can still be named.
    body = {"role": line["type"], "content": message["content"]}
    if line["type"] == "user":
        if line.get("isCompactSummary"):
            body[VOICE_KEY] = "summary"
        elif is_by_machine(line):
            body[VOICE_KEY] = "notice"
    return {name: value for name, value in message.items() if name != "content"}, body


def _take_attachment(rest: Json, line: Json) -> Json:
    """Returns the attachment as a message. Unless it is a queued prompt, it is also removed from `rest`."""
    attachment = rest["attachment"]
    prompt = attachment.get("prompt")
    if attachment.get("type") == "queued_command" and isinstance(prompt, str | list):
        # It arrived while the agent was working, and is usually a person's words.
        voice = {VOICE_KEY: "notice"} if is_by_machine(line) or is_by_machine(attachment) else {}
        return {"role": "user", "content": prompt} | voice
    return {
        "role": "user",
        "content": [{"type": "attachment", "attachment": rest.pop("attachment")}],
        VOICE_KEY: "notice",
    }


def _as_attachment(message: Message) -> object:
    if message.blocks and "attachment" in message.blocks[0]:
        return message.blocks[0]["attachment"]
    return {"type": "queued_command", "prompt": message.body["content"], "isMeta": message.voice == "notice"}
