"""Works out the calls of an OpenCode session, its forks and its subagents, building each context as OpenCode does."""

from collections import defaultdict
from typing import Any, NamedTuple

from compactview.history.calls import OPENCODE, ApiError, Boundary, Call, ToolCall
from compactview.history.messages import Message
from compactview.history.model_names import with_provider
from compactview.history.usage import Usage
from compactview.history.values import Json, as_count, as_dict, as_dicts, as_text
from compactview.sources.opencode.failed_compactions import was_cut_anyway
from compactview.sources.opencode.lines import KIND, milliseconds
from compactview.sources.opencode.usage import usage_of
from compactview.sources.sessions.replaying import Line, ReplayingBuilder, Run
from compactview.sources.sessions.trees import Identity, Tree
from compactview.sources.times import time_or_none

_ABORTED = "MessageAbortedError"
_STOP_REASONS = {"stop": "end_turn", "tool-calls": "tool_use", "length": "max_tokens", "content-filter": "refusal"}
# OpenCode keeps no error for these, but only a message without any parts.
_TOO_LONG = ApiError(None, "invalid_request_error", "", "The request was too large for the model.")


class Session(NamedTuple):
    header: Line | None
    # The lines of each message's latest revision, oldest message first.
    messages: list[list[Line]]

    def stated(self, name: str) -> str:
        return as_text(self.header.fields.get(name)) if self.header else ""

    @property
    def title(self) -> str:
        message = self.header and self.header.message
        return message.text if message and not message.is_missing else ""


class OpenCodeBuilder(ReplayingBuilder):
    client = OPENCODE

    def replay(self, sessions: dict[str, list[Line]], run: Run) -> None:
        found = {id: _session(lines) for id, lines in sessions.items()}
        run.sessions = tuple(sorted(found, key=lambda id: bool(found[id].stated("parentID"))))
        run.title = next(filter(None, (found[id].title for id in run.sessions)), "")
        run.folder = next(filter(None, (found[id].stated("cwd") for id in run.sessions)), "")
        replays = {id: _Replay(run, id, found[id]) for id in run.sessions}
        for replay in replays.values():
            replay.read()
        started = {tool: each for replay in replays.values() for tool, each in replay.subagents.items()}
        for tool, subagent in started.items():
            if first := subagent in replays and replays[subagent].first_call:
                # A subagent that is resumed has several tool calls, of which the first started it.
                first.started_by = first.started_by or tool
            else:
                run.calls[tool.call].unrecorded_subagents += 1


def _session(lines: list[Line]) -> Session:
    headers = [line for line in lines if line.fields[KIND] == "session"]
    revisions: dict[str, dict[tuple[int, ...], dict[int, Line]]] = defaultdict(lambda: defaultdict(dict))
    for line in lines:
        if id := as_text(line.fields.get("id")):
            revisions[id][tuple(line.fields["revision"])].setdefault(line.fields["index"], line)
    messages = [[line for _, line in sorted(each[max(each)].items())] for each in revisions.values()]
    messages.sort(key=lambda message: (milliseconds(message[0].fields.get("created")), message[0].fields["id"]))
    latest = max(headers, key=lambda line: (bool(line.message), milliseconds(line.fields.get("updated"))), default=None)
    return Session(latest, messages)


class _Replay:
    def __init__(self, run: Run, id: str, session: Session) -> None:
        self._session = session
        self._tree = Tree(run, agent=id[-8:] if session.stated("parentID") else "", keeps_summaries=True)
        self.first_call: Call | None = None
        # The session that each tool call started.
        self.subagents: dict[ToolCall, str] = {}
        # By the id of a message: its last entry, and what it says if it asks for a compaction.
        self._last_entries: dict[str, str] = {}
        self._lines = lines = [line.fields for message in session.messages for line in message]
        self._requests = {line["id"]: as_dict(line.get("compaction")) for line in lines if line[KIND] == "compaction"}
        self._overflowed = {
            message[0].fields.get("previous")
            for message in session.messages
            if self._requests.get(message[0].fields["id"], {}).get("overflow")
        }
        # The pruned results by their entries: all so far, and those that are not yet cleared on this branch.
        self._pruned: dict[str, Line] = {}
        self._waiting: dict[str, Line] = {}
        self._last_call = ""

    def read(self) -> None:
        tree, messages = self._tree, self._session.messages
        for message in messages:
            id, previous = message[0].fields["id"], as_text(message[0].fields.get("previous"))
            parent = self._last_entries.get(previous, previous)
            if parent != tree.entry:
                self._waiting = self._pruned.copy()  # Undoing a turn does not bring results back.
            for line in message:
                tree.enter(_entry(id, line.fields["index"]), parent)
                self._read(line)
                parent = self._last_entries[id] = tree.entry
        if messages:
            self._prune(before=float("inf"))
            tree.finish(messages[-1][-1])

    def _read(self, line: Line) -> None:
        fields = line.fields
        if fields[KIND] == "reply":
            self._last_call = ""
            self._prune(before=milliseconds(fields.get("created")))
            self._reply(line, as_dict(fields.get("info")))
        elif line.message and (fields[KIND] != "result" or self._tree.holds_call(as_text(fields.get("callID")))):
            self._tree.add(line.message)
            if milliseconds(fields.get("compacted")):
                self._pruned[self._tree.entry] = self._waiting[self._tree.entry] = line
        if self._last_call and (subagent := as_text(fields.get("subagent"))):
            self.subagents[ToolCall(self._last_call, as_text(fields.get("callID")))] = subagent

    def _prune(self, before: float) -> None:
        """The results that were pruned between two calls are one edit of the context."""
        due = {entry: line for entry, line in self._waiting.items() if line.fields["compacted"] <= before}
        if due:
            self._waiting = {entry: line for entry, line in self._waiting.items() if entry not in due}
            first = min(due.values(), key=lambda line: line.fields["compacted"])
            edits: dict[str, Message | None] = {entry: line.message for entry, line in due.items()}
            self._tree.edit(first, _identity(first, "pruned"), edits, time_or_none(first.fields["compacted"]))

    def _reply(self, line: Line, info: Json) -> None:
        fields, tree = line.fields, self._tree
        error, is_summary = as_dict(info.get("error")), info.get("summary") is True
        provider, finish = as_text(info.get("providerID")), as_text(fields.get("finish"))
        tokens, kind = as_dict(fields.get("tokens")), "compaction" if is_summary else "message"
        usage = usage_of(tokens, provider, self._session.stated("version"), has_output=bool(line.message), kind=kind)
        created = milliseconds(fields.get("created"))
        completed = milliseconds(as_dict(info.get("time")).get("completed"))
        known: dict[str, Any] = {
            "started_at": time_or_none(created or None),
            "model": with_provider(provider, as_text(info.get("modelID"))),
        }
        for number, retried in enumerate(as_dicts(fields.get("retries"))):
            self._call(line, f"retry {number}", joins_history=False, error=_api_error(retried), **known)
        is_whole = not error and bool(finish or usage or (completed and fields.get("has_begun")))
        was_answered = bool(usage or finish or fields.get("has_begun"))
        # A reply that was interrupted has been paid for, although OpenCode never learnt its usage.
        known["usage"] = usage or (Usage.parse({}) if was_answered and error.get("name") in (None, _ABORTED) else None)
        known["duration_ms"] = as_count(completed - created) if completed and not fields["index"] else None
        known["response"] = {"stop_reason": _STOP_REASONS.get(finish, finish)} if finish and not error else {}
        if is_summary:
            self._summary(line, info, known, is_whole=is_whole)
        elif error and not (error.get("name") == _ABORTED and was_answered):
            self._call(line, joins_history=False, reply=line.message, error=_api_error(error), **known)
        elif was_answered:
            # An interrupted reply is sent again only if it got beyond its reasoning.
            spoke = bool(line.message and (line.message.text or line.message.tool_calls))
            self._call(line, joins_history=spoke or not error, reply=line.message, finished=is_whole, **known)
        elif line.message:
            tree.add(line.message)  # The user ran a command or a subagent, which OpenCode writes down as a reply.
        elif fields["id"] in self._overflowed:
            self._call(line, joins_history=False, error=_TOO_LONG, **known)

    def _call(self, line: Line, purpose: str = "", **fields: Any) -> None:
        call = self._tree.call(line, _identity(line, purpose), **fields)
        self.first_call, self._last_call = self.first_call or call, call.name

    def _summary(self, line: Line, info: Json, known: dict[str, Any], *, is_whole: bool) -> None:
        asked_by, error = as_text(info.get("parentID")), as_dict(info.get("error"))
        request = self._requests.get(asked_by)
        trigger = "" if request is None else "auto" if request.get("auto", True) else "manual"
        planned_cut = as_text(as_dict(request).get("tail_start_id"))
        if error and error.get("name") != _ABORTED:
            failure = _api_error(error)
            is_cut = planned_cut and was_cut_anyway(self._lines, line.fields, self._session.stated("version"))
            dropped = self._tree.indexes_before(_entry(planned_cut, 0)) if is_cut else ()
            boundary = Boundary(kind="failure", trigger=trigger, error=failure.message, edited=dropped)
            self._call(line, joins_history=False, boundary=boundary, error=failure, **known)
            self._tree.remove(dropped)
        elif is_whole and (request is not None or not self._is_swapped_by_request(asked_by, info)):
            tail = planned_cut or (asked_by if request is not None else "")
            boundary = Boundary(kind="summary", trigger=trigger, records_attachments=True, has_own_prompt=True)
            first_kept = _entry(tail, 0) if tail else self._tree.entry
            self._tree.summarise(line, _identity(line), first_kept, boundary, **known)
        elif known["usage"]:
            # The user cancelled it. Or a prompt came between the request and its summary, which OpenCode then treats
            # as an ordinary reply.
            reply = line.message and self._tree.as_notice(line.message)
            self._call(line, joins_history=is_whole, reply=reply, writes_summary=True, **known)

    def _is_swapped_by_request(self, asked_by: str, info: Json) -> bool:
        """Early releases had no requests for a compaction, and let every summary replace the history."""
        return asked_by in self._last_entries and (bool(self._requests) or info.get("mode") == "compaction")


def _entry(message: str, index: int) -> str:
    return f"{message}:{index}"


def _identity(line: Line, purpose: str = "") -> Identity:
    """A fork gives its copies new ids, but keeps their times."""
    fields = line.fields
    name = ":".join(map(str, filter(None, (fields["id"], fields["index"], purpose.replace(" ", "-")))))
    return Identity(name, (milliseconds(fields.get("created")), fields["index"], purpose))


def _api_error(error: Json) -> ApiError:
    name, status = as_text(error.get("name")), as_count(error.get("status"))
    kind = "invalid_request_error" if name == "ContextOverflowError" else name if status else "connection_error"
    return ApiError(status if status and 400 <= status < 600 else None, kind, "", as_text(error.get("message")) or name)
