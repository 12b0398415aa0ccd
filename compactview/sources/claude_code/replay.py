"""Walks through a session's lines, works out what the model saw at each, and makes a call of each reply and boundary.

Everything that the walk remembers is in an `UndoableDict`, so that `builder` can take it back to an earlier line.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from compactview.history.calls import CLAUDE_CODE, Boundary, Call
from compactview.history.contexts import EMPTY, Context
from compactview.history.messages import Message
from compactview.history.values import as_count, as_dict, as_text
from compactview.sources.claude_code import boundaries
from compactview.sources.claude_code.boundaries import Summaries
from compactview.sources.claude_code.commands import Commands
from compactview.sources.claude_code.endings import Ending
from compactview.sources.claude_code.lines import File, Line
from compactview.sources.claude_code.queue import Queues
from compactview.sources.claude_code.replies import Replies, Reply
from compactview.sources.claude_code.summary_costs import TurnTotals
from compactview.sources.sessions.system_prompts import preamble_in
from compactview.sources.sessions.undo import UndoableDict, UndoLog

# The ids of the subagents that write summaries start with this.
SUMMARY_AGENT = "acompact"


class State(NamedTuple):
    """The conversation as it stands after a line."""

    context: Context = EMPTY
    # The keys of its latest call, and of the latest compaction that replaced its history. Empty if there is none.
    last_call: str = ""
    compaction: str = ""
    # False if the context is known to lack messages.
    complete: bool = True
    agent: str = ""
    # The system prompt, if the client has written it down.
    preamble: Message | None = None
    # The key of its latest failed compaction, which later calls do not continue.
    failure: str = ""
    # The model of its latest reply. A compaction's own may have been learnt from a later reply on another branch.
    model: str = ""


class Replay:
    """`replies` and `summaries` must already hold the lines ahead. Every call gets `sessions` and `first_record`."""

    def __init__(
        self, log: UndoLog, replies: Replies, summaries: Summaries, sessions: tuple[str, ...], first_record: int
    ) -> None:
        self._replies = replies
        self._summaries = summaries
        self._sessions = sessions
        self._records = (first_record,)
        # A call's key is the uuid of its first line.
        self.calls = UndoableDict[str, Call](log)
        # When each compaction happened, by key, and when each recorded summary call finished, by name.
        self.compaction_times = UndoableDict[str, datetime](log)
        self.summary_call_times = UndoableDict[str, datetime](log)
        self._commands = Commands(log, self.calls)
        self._queues = Queues(log)
        self._turn_totals = TurnTotals(log, self.calls)
        # By uuid: the state after each line, its parent, and the messages that stay if a compaction keeps it.
        self._states = UndoableDict[str, State](log)
        self._parents = UndoableDict[str, str](log)
        self._messages = UndoableDict[str, dict[str, Message]](log)
        # Where each agent stands in each file.
        self._current = UndoableDict[tuple[File, str], State](log)
        # The state after each reply with all its tool results, and after each summary.
        self._after_reply = UndoableDict[str, State](log)
        self._after_summary = UndoableDict[tuple[bytes, datetime], State](log)
        # The state that is meant when a line after a compaction names a parent from before it.
        self._across_compaction = UndoableDict[tuple[str, str], State](log)
        # The number of failures in transcripts that no stream has repeated yet, by the call before them.
        self._failures = UndoableDict[str, int](log)
        # By uuid. It is not undone, so that lines which are replayed again give the very same objects if they can.
        self._contexts: dict[str, Context] = {}

    def read(self, line: Line) -> None:
        known = self._states.get(line.uuid)
        agent = known.agent if known else self._agent(line)
        current = self._current.get((line.file, agent)) or State(complete=False, agent=agent)
        starts_call = self._is_compaction(line) or self._starts_reply(line, is_copy=known is not None)
        typed_meanwhile = {} if agent else self._queues.read(line, starts_call=starts_call)
        if known is not None:
            self._read_copy(line, known, current)
        else:
            state = self._state_before(line, current)
            if typed_meanwhile:
                state = state._replace(context=self._extended(state.context, typed_meanwhile))
            state = self._states[line.uuid] = self._advance(line, state)
            self._parents[line.uuid] = line.parent
            if _is_in_history(line):
                self._current[line.file, agent] = state
        self._turn_totals.read(line)

    def endings(self, files: Sequence[File]) -> list[Ending]:
        """Returns where each agent stands at the end of each file, in the order of `files`."""
        ranks = {file: rank for rank, file in enumerate(files)}
        found = []
        for (file, agent), state in sorted(self._current.items(), key=lambda item: ranks[item[0][0]]):
            last, failed = self.calls.get(state.last_call), self.calls.get(state.failure)
            key = state.failure if failed and failed.follows == (last.name if last else "") else state.last_call
            if key in self.calls:
                found.append(Ending(key, self.calls[key], state.context, () if agent else self._queues.left_in(file)))
        return found

    def unanswered(self, files: Sequence[File]) -> Call | None:
        """Returns a call without a reply, to hold what a person typed if the main agent never made a call."""
        if not all(call.agent for call in self.calls.values()):
            return None
        ends = []
        for file in files:
            state = self._current.get((file, ""), State())
            ends.append((file.first_line, state._replace(context=state.context.extended(self._queues.left_in(file)))))
        line, state = max(ends, key=lambda end: end[1].context.length)
        is_typed = any(message.voice == "human" for message in state.context.messages())
        return self._new_call(line, state) if is_typed else None

    def _starts_reply(self, line: Line, *, is_copy: bool) -> bool:
        reply = self._replies.by_line.get(line.uuid) if line.kind == "assistant" else None
        return reply is not None and (is_copy or reply.first_line.uuid not in self._after_reply)

    def _read_copy(self, line: Line, known: State, current: State) -> None:
        """Follows a line that an earlier file had too, as a fork has its session's lines."""
        if self._is_compaction(line) and known.compaction:
            self._current[line.file, known.agent] = known
            self._commands.compacted(line, known.agent, known.compaction)
            return
        self._commands.read(line, known.agent)
        # A copy of a message that a compaction kept must not lead back to before that compaction.
        if _is_in_history(line) and current.compaction in ("", known.compaction):
            self._current[line.file, known.agent] = known

    def _is_compaction(self, line: Line) -> bool:
        return line.kind == "compact_boundary" or line.uuid in self._summaries.by_boundary

    def _agent(self, line: Line) -> str:
        """Old clients wrote unnamed subagents into the session's own file. Each is named after its first line."""
        if line.named_agent or not line.fields.get("isSidechain"):
            return line.named_agent
        parent = self._states.get(line.parent or line.logical_parent)
        return parent.agent if parent and parent.agent else line.uuid[:8]

    def _state_before(self, line: Line, current: State) -> State:
        """Returns the state that the line continues: its parent's, or else the one in which its agent stands."""
        is_boundary = line.kind.endswith("compact_boundary") or line.uuid in self._summaries.uuids
        named = (line.logical_parent if is_boundary else "") or line.parent
        parent = self._states.get(named)
        if parent is not None and parent.agent == current.agent:
            if current.compaction in ("", parent.compaction):
                return parent
            # The line after a summary may name a kept message as its parent. So may a later rewind to that point.
            if current.last_call == current.compaction:
                self._across_compaction[named, current.compaction] = current
            return self._across_compaction.get((named, current.compaction), current)
        if is_boundary or line.is_streamed:
            return current
        return current._replace(complete=False) if named else State(agent=current.agent, compaction=current.compaction)

    def _advance(self, line: Line, state: State) -> State:
        """Returns the state after the line, and makes the call that it starts, if any."""
        if line.kind == "progress":
            return state
        if self._is_compaction(line):
            state = self._compact(line, self._summaries.by_boundary.get(line.uuid), state)
            self._commands.compacted(line, state.agent, state.compaction)
            return state
        if line.uuid in self._summaries.uuids:
            return state  # It entered the context with its boundary.
        if line.kind == "microcompact_boundary":
            tools = boundaries.texts(as_dict(line.fields.get("microcompactMetadata")).get("compactedToolIds"))
            self._add_call(line, state, boundary=Boundary(kind="clearing", cleared=frozenset(tools)))
            return state._replace(last_call=line.uuid)
        if (failure := self._commands.read(line, state.agent)) and self._is_new_failure(line, state):
            self._add_call(line, state, boundary=failure)
            state = state._replace(failure=line.uuid)
        if reply := self._replies.by_line.get(line.uuid):
            return self._reply(reply, state)
        # A synthetic reply is the client's own notice, and is never sent to the model.
        if line.message is None or line.kind == "synthetic":
            return state
        if line.kind == "attachment" and (preamble := preamble_in(line.message)):
            return state._replace(preamble=preamble)
        added = self._messages[line.uuid] = {line.uuid: line.message}
        return state._replace(context=self._extended(state.context, added))

    def _is_new_failure(self, line: Line, state: State) -> bool:
        """A stream and its transcript report one failure in lines with different uuids. The stream is read second."""
        unrepeated = self._failures.get(state.last_call, 0) + (-1 if line.is_streamed else 1)
        self._failures[state.last_call] = unrepeated
        return not line.is_streamed or unrepeated < 0

    def _reply(self, reply: Reply, state: State) -> State:
        """The whole reply and all its tool results enter the context at its first line."""
        first = reply.first_line
        if after := self._after_reply.get(first.uuid):
            # A later line of it changes nothing, unless the lines in between have led away from the reply.
            return state if state.last_call == after.last_call or state.compaction != after.compaction else after
        response, message = reply.response(), reply.message()
        model, writes_summary = as_text(response.get("model")), state.agent.startswith(SUMMARY_AGENT)
        self._add_call(
            first,
            state,
            name=reply.name,
            model=model,
            response_id=first.response_id,
            request_id=as_text(first.fields.get("requestId")),
            reply=message,
            response=response,
            usage=reply.usage(),
            writes_summary=writes_summary,
        )
        if writes_summary and (finished := next(reversed(reply.lines.values())).time):
            self.summary_call_times[reply.name] = finished
        if model and state.compaction and not self.calls[state.compaction].model:
            # The file starts at that compaction, so no earlier reply could tell its model.
            self.calls[state.compaction] = replace(self.calls[state.compaction], model=model)
            self._turn_totals.charge(state.compaction)
        added = {first.uuid: message} | {uuid: line.message for uuid, line in reply.results.items() if line.message}
        for uuid in (*reply.lines, *reply.results):
            self._messages[uuid] = added
        after = state._replace(context=self._extended(state.context, added), last_call=first.uuid, model=model)
        self._after_reply[first.uuid] = after
        return after

    def _compact(self, line: Line, summary: Line | None, state: State) -> State:
        """A boundary replaces the history even without its summary, which may be damaged or not written yet."""
        identity = boundaries.summary_identity(summary) if summary else None
        if identity and identity in self._after_summary:
            return self._after_summary[identity]._replace(agent=state.agent)
        written = summary.message if summary else None
        metadata = boundaries.metadata_of(line)
        listed = boundaries.kept_lines(metadata, self._parents)
        by_uuid = {uuid: message for named in listed for uuid, message in self._messages.get(named, {}).items()}
        kept = tuple(by_uuid.values())
        if kept:
            # The logical parent may be the last line that was summarised, which comes before the kept ones.
            held = set(state.context.messages())
            state = state._replace(context=state.context.extended(message for message in kept if message not in held))
        context = EMPTY.extended([written, *kept] if written else kept)
        boundary = Boundary(
            kind="summary",
            trigger=as_text(metadata.get("trigger")),
            tokens=as_count(metadata.get("pretokens")),
            kept=kept,
            after=context,
            unresolved=0 if kept else sum(uuid not in self._states for uuid in listed),
            records_attachments=line.file.has_attachments and not boundaries.predates_attachments(line),
        )
        time = line.time or (summary.time if summary else None)
        self._add_call(
            line, state, time=time, boundary=boundary, reply=written, duration_ms=as_count(metadata.get("durationms"))
        )
        if started_at := self.calls[line.uuid].started_at:
            self.compaction_times[line.uuid] = started_at
        is_complete = bool(written) and not boundary.unresolved
        after = State(context, line.uuid, line.uuid, is_complete, state.agent, state.preamble, model=state.model)
        if identity:
            self._after_summary[identity] = after
        return after

    def _add_call(self, line: Line, state: State, **fields: Any) -> None:
        self.calls[line.uuid] = self._new_call(line, state, **fields)

    def _new_call(self, line: Line, state: State, *, time: datetime | None = None, **fields: Any) -> Call:
        """Unless `fields` say otherwise, the call is named after its line and has the model of the reply before."""
        previous = self.calls.get(state.last_call)
        defaults: dict[str, Any] = {"name": line.uuid, "model": state.model}
        return Call(
            project=line.record.project,
            origin=line.origin,
            records=self._records,
            started_at=time or line.time or (previous.started_at if previous else None),
            user=line.record.user,
            client=CLAUDE_CODE,
            context=state.context,
            preamble=state.preamble,
            reconstructed=True,
            sessions=self._sessions,
            agent=state.agent,
            names_parent=True,
            follows=previous.name if previous else "",
            complete=state.complete and not line.is_streamed,
            **defaults | fields,
        )

    def _extended(self, context: Context, messages: Mapping[str, Message]) -> Context:
        for uuid, message in messages.items():
            known = self._contexts.get(uuid)
            if known is None or known.parent is not context or known.message is not message:
                known = self._contexts[uuid] = Context(context, message)
            context = known
        return context


def _is_in_history(line: Line) -> bool:
    """False for lines such as progress reports, which have a parent but which the conversation does not go on from."""
    return line.message is not None or line.kind.endswith("compact_boundary")
