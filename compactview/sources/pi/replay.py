"""Works out the calls of a pi session and its forks, building each context as pi does."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from compactview.history.calls import PI, Boundary
from compactview.history.messages import Message
from compactview.history.model_names import with_provider
from compactview.history.usage import Usage
from compactview.history.values import Json, as_count, as_text
from compactview.sources.pi import entries
from compactview.sources.sessions.replaying import Line, ReplayingBuilder, Run
from compactview.sources.sessions.trees import Tree
from compactview.sources.times import time_or_none

# Stands for the entry before the first one that was read, if the start of the file is missing.
_UNKNOWN = "?"


class Entry(NamedTuple):
    line: Line
    id: str
    parent: str
    first_kept: str


class PiBuilder(ReplayingBuilder):
    client = PI

    def replay(self, sessions: dict[str, list[Line]], run: Run) -> None:
        # A call is taken from the first file that has it, and a later copy may lack the history before it.
        sessions = dict(sorted(sessions.items(), key=lambda item: _created(item[1])))
        lines = [line for own in sessions.values() for line in own]
        run.sessions = tuple(sessions)
        run.folder = next(filter(None, (as_text(line.fields.get("cwd")) for line in lines)), "")
        names = [line for line in lines if line.fields["type"] == "session_info" and line.message]
        latest = max(reversed(names), key=_timestamp, default=None)
        run.title = latest.message.text if latest and latest.message and not latest.message.is_missing else ""
        for own in sessions.values():
            for file in _files(own):
                _Replay(Tree(run)).read(_with_gap_if_truncated(list(_entries(file)), _created(file)))


def _timestamp(line: Line) -> str:
    return as_text(line.fields.get("timestamp"))


def _created(lines: list[Line]) -> str:
    return next((_timestamp(line) for line in lines if line.fields["type"] == "session"), "")


def _files(lines: list[Line]) -> Iterator[list[Line]]:
    """Yields each copy of the session, and each line of it once. A file that pi has migrated is another copy."""
    files: dict[tuple[str, bool], dict[object, Line]] = {}
    has_ids: dict[str, bool] = {}
    for line in lines:
        name, fields = line.record.origin.file, line.fields
        if fields["type"] == "session":
            has_ids[name] = fields.get("version", 1) != 1
        copy = files.setdefault((name, has_ids.get(name, True)), {})
        copy.setdefault(as_text(fields.get("id")) or (line.number, entries.stamp(fields)), line)
    return (list(copy.values()) for copy in files.values())


def _entries(lines: list[Line]) -> Iterator[Entry]:
    """An entry without ids, as in version 1, is named after its index and follows the one before."""
    has_header = lines[0].fields["type"] == "session"
    before = "" if has_header else _UNKNOWN
    for index, line in enumerate(lines):
        fields = line.fields
        id = as_text(fields.get("id")) or f"#{index}"
        first_kept = as_text(fields.get("firstKeptEntryId"))
        if has_header and (cut := as_count(fields.get("firstKeptEntryIndex"))) is not None:
            first_kept = f"#{min(cut, index)}"
        # OpenClaw's `leaf` moves to another entry, and adds nothing itself.
        parent = fields.get("targetId") if fields["type"] == "leaf" else fields.get("parentId", before)
        yield Entry(line, id, as_text(parent), first_kept)
        before = id


def _with_gap_if_truncated(found: list[Entry], created: str) -> list[Entry]:
    """Marks the start of the history as unknown if the file is a copy that lacks the summarised messages.

    OpenClaw makes such copies. One is recognised by a compaction that is older than the file itself, and that has no
    message before its cut.
    """
    cuts = {entry.first_kept for entry in found if entry.first_kept and _timestamp(entry.line) <= created}
    first = next((entry for entry in found if entry.id in cuts or entry.line.fields["type"] == "message"), None)
    if first is None or first.id not in cuts:
        return found
    return [entry._replace(parent=entry.parent or _UNKNOWN) for entry in found]


class _Replay:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._output_price: float | None = None

    def read(self, found: list[Entry]) -> None:
        for is_edit, run in groupby(found, lambda entry: entry.line.fields["type"] == "context_edit"):
            if is_edit:
                self._edit(list(run))
                continue
            for entry in run:
                self._tree.enter(entry.id, entry.parent)
                self._read(entry)
        self._tree.finish(found[-1].line)

    def _edit(self, run: list[Entry]) -> None:
        """Edits that follow each other are one edit of the context."""
        edits: dict[str, Message | None] = {}
        for entry, following in zip(run, [*run[1:], None], strict=True):
            self._tree.enter(entry.id, entry.parent)
            if not edits:
                first = entry.line
            edits[as_text(entry.line.fields.get("targetId"))] = entry.line.message
            if following is None or following.parent != entry.id:
                self._tree.edit(
                    first, entries.identity(first.fields), edits, time_or_none(first.fields.get("timestamp"))
                )
                edits = {}

    def _read(self, entry: Entry) -> None:
        line, tree = entry.line, self._tree
        fields = line.fields
        match fields["type"]:
            case "message":
                self._message(line, entries.message_of(fields))
            case "compaction":
                self._compaction(entry)
            case "reset":
                tree.start_afresh(entry.first_kept)
            case "session" | "model_change":
                tree.set_model(_model(fields, "modelId") or tree.model)
            case "usage":
                self._side_call(line, fields, as_text(fields.get("kind")) or "other usage", _model(fields, "model"))
            case "branch_summary" | "custom_message":
                self._side_call(line, fields, "branch summary", self._summariser(fields), writes_summary=True)
                if line.message and (line.message.text or fields["type"] == "custom_message"):
                    tree.add(line.message)

    def _message(self, line: Line, message: Json) -> None:
        role = message.get("role")
        if entries.is_reply(line.fields):
            self._reply(line, message)
        elif line.message and role == "system":
            self._tree.add_to_system_prompt(line.message)
        elif line.message and role != "assistant" and message.get("excludeFromContext") is not True:
            self._side_call(line, message, as_text(message.get("toolName")) or "tool", self._model_by_price(message))
            self._tree.add(line.message)

    def _reply(self, line: Line, message: Json) -> None:
        reason = as_text(message.get("stopReason"))
        is_whole = reason not in ("error", "aborted")
        has_content = line.message and line.message.blocks and line.message.text != entries.NO_REPLY
        reply = line.message if has_content or is_whole else None
        usage = entries.usage_of(message, final=is_whole, has_output=bool(reply and reply.blocks))
        has_failed = reason == "error" or not (is_whole or reply or usage)
        started, ended = time_or_none(message.get("timestamp")), time_or_none(line.fields.get("timestamp"))
        # Only releases as old as version 1 send the words of an interrupted reply again.
        is_resent = "id" not in line.fields and bool(reply and reply.text and not reply.tool_calls) and not has_failed
        self._output_price = entries.output_price(message) or self._output_price
        self._tree.call(
            line,
            entries.identity(line.fields),
            joins_history=is_whole or is_resent,
            started_at=started or ended,
            duration_ms=as_count((ended - started).total_seconds() * 1000) if started and ended else None,
            model=_model(message, "responseModel") or _model(message, "model"),
            response_id=entries.response_id(line.fields),
            reply=reply,
            response={"stop_reason": entries.STOP_REASONS.get(reason, reason)} if is_whole else {},
            usage=usage or (Usage.parse({}) if is_whole else None),
            error=entries.error_of(message) if has_failed else None,
            finished=is_whole or has_failed,
        )

    def _compaction(self, entry: Entry) -> None:
        fields = entry.line.fields
        usage = entries.usage_of(fields, kind="compaction")
        boundary = Boundary(
            kind="summary",
            tokens=as_count(fields.get("tokensBefore")),
            records_attachments=True,
            has_own_prompt=not fields.get("fromHook"),
        )
        self._tree.summarise(
            entry.line,
            entries.identity(fields),
            entry.first_kept or entry.id,
            boundary,
            started_at=time_or_none(fields.get("timestamp")),
            model=self._summariser(fields) if usage else self._tree.model,
            usage=usage,
        )

    def _side_call(self, line: Line, holder: Json, purpose: str, model: str, *, writes_summary: bool = False) -> None:
        if usage := entries.usage_of(holder, has_output=False, kind="compaction"):
            self._tree.side_call(
                line,
                entries.identity(line.fields),
                purpose,
                started_at=time_or_none(line.fields.get("timestamp")),
                model=model,
                usage=usage,
                writes_summary=writes_summary,
            )

    def _summariser(self, fields: Json) -> str:
        """pi summarises with the session's model, but an extension may use any."""
        return self._model_by_price(fields) if fields.get("fromHook") else self._tree.model

    def _model_by_price(self, holder: Json) -> str:
        """Returns the session's model if pi charged its price for the usage. Otherwise the model is unknown."""
        return self._tree.model if self._output_price and entries.output_price(holder) == self._output_price else ""


def _model(fields: Json, name: str) -> str:
    return with_provider(as_text(fields.get("provider")), as_text(fields.get(name)))
