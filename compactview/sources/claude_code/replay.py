"""Walks a session's lines and works out the context at each, and from that its calls and boundaries."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from compactview.history.calls import Boundary, Call
from compactview.history.contexts import EMPTY, Context
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.history.values import as_count, as_dict, as_text
from compactview.sources.claude_code import boundaries, summary_costs
from compactview.sources.claude_code.commands import Commands
from compactview.sources.claude_code.lines import Line, related_files
from compactview.sources.claude_code.replies import Reply, gather

SUMMARY_AGENT = "acompact"


class State(NamedTuple):
    """The conversation as it stands after a line."""

    context: Context = EMPTY
    # The latest call or boundary in it, and the latest boundary that cut it.
    last: Call | None = None
    cut: Call | None = None
    complete: bool = True
    agent: str = ""


@dataclass
class Strand:
    """One agent's way through one file."""

    state: State
    commands: Commands = field(default_factory=Commands)


def calls(records: Iterable[Record]) -> Iterator[Call]:
    for files in related_files(records):
        replay = Replay(gather(chain.from_iterable(files)), boundaries.summaries(files))
        for lines in files:
            replay.read(lines)
        summary_costs.name_writers(replay.calls, replay.summary_calls)
        sequences = tuple(sorted({line.record.sequence for lines in files for line in lines}))
        sessions = tuple(sorted({lines[0].session for lines in files}))
        for call in replay.calls:
            call.records, call.sessions = sequences, sessions
        yield from replay.calls


class Replay:
    def __init__(self, replies: dict[str, Reply], summaries: dict[str, Line]) -> None:
        self.calls: list[Call] = []
        self.summary_calls: dict[Call, datetime | None] = {}
        self._replies = replies
        self._summaries = summaries
        self._summary_lines = {line.uuid for line in summaries.values()}
        # By uuid: the state after each line, its parent, and the call that it opens.
        self._states: dict[str, State] = {}
        self._parents: dict[str, str] = {}
        self._made: dict[str, Call] = {}
        # What each line adds to a context, by uuid. For a reply that is all its lines in one, and its tool results.
        self._messages: dict[str, dict[str, Message]] = {}
        self._after_reply: dict[str, State] = {}
        self._after_summary: dict[tuple[bytes, datetime | None], State] = {}
        self._below_cut: dict[tuple[str, Call | None], State] = {}
        # The failures in session files that no stream has reported yet, by the call before them.
        self._failures: Counter[Call | None] = Counter()
        self._records_attachments = False

    def read(self, lines: list[Line]) -> None:
        strands: dict[str, Strand] = {}
        first_copies: dict[str, Line] = {}
        self._records_attachments = any(line.kind == "attachment" for line in lines)
        for line in lines:
            if line.uuid in first_copies:
                continue
            first_copies[line.uuid] = line
            known = self._states.get(line.uuid)
            agent = known.agent if known else self._agent(line)
            strand = strands.get(agent) or strands.setdefault(agent, Strand(State(complete=False, agent=agent)))
            if known is not None:
                self._pass_copy(line, known, strand)
                continue
            state = self._states[line.uuid] = self._advance(line, self._start(line, strand), strand)
            self._parents[line.uuid] = as_text(line.fields.get("parentUuid"))
            if _is_on_chain(line):
                strand.state = state
        summary_costs.charge_turns(first_copies.values(), self._made)

    def _pass_copy(self, line: Line, known: State, strand: Strand) -> None:
        """A fork's copy moves its strand along, but a copy of the kept tail must not move it back over the cut."""
        if self._cuts(line) and known.cut and known.cut.boundary:
            strand.state = known
            strand.commands.compacted(known.cut.boundary)
        else:
            strand.commands.read(line)
            if _is_on_chain(line) and strand.state.cut in (None, known.cut):
                strand.state = known

    def _cuts(self, line: Line) -> bool:
        return line.kind == "compact_boundary" or line.uuid in self._summaries

    def _agent(self, line: Line) -> str:
        """Old clients wrote subagents into the session's own file, where only their chains tell them apart."""
        if line.named_agent or not line.fields.get("isSidechain"):
            return line.named_agent
        parent = self._states.get(as_text(line.fields.get("parentUuid") or line.fields.get("logicalParentUuid")))
        return parent.agent if parent and parent.agent else line.uuid[:8]

    def _start(self, line: Line, strand: Strand) -> State:
        """The state that a line continues."""
        here = strand.state
        marks = line.kind.endswith("compact_boundary") or line.uuid in self._summary_lines
        logical = line.either("logicalParentUuid", "logical_parent_uuid") if marks else None
        named = as_text(logical or line.fields.get("parentUuid"))
        parent = self._states.get(named)
        if parent is not None and parent.agent == here.agent:
            if here.cut in (None, parent.cut):
                return parent
            # The line after a summary may name the kept tail, above the boundary. So may a rewind to that line.
            if here.last is here.cut:
                self._below_cut[named, here.cut] = here
            return self._below_cut.get((named, here.cut), here)
        if marks or line.is_streamed:
            return here
        return here._replace(complete=False) if named else State(agent=here.agent, cut=here.cut)

    def _advance(self, line: Line, state: State, strand: Strand) -> State:
        # Most lines of a file can be of this kind.
        if line.kind == "progress":
            return state
        if self._cuts(line):
            state = self._compact(line, self._summaries.get(line.uuid), state)
            if state.cut and state.cut.boundary:
                strand.commands.compacted(state.cut.boundary)
            return state
        if line.uuid in self._summary_lines:
            return state
        if line.kind == "microcompact_boundary":
            tools = boundaries.texts(as_dict(line.fields.get("microcompactMetadata")).get("compactedToolIds"))
            cleared = Boundary(kind="clearing", cleared=frozenset(tools))
            return state._replace(last=self._call(line, state, line.uuid, cleared))
        if (failed := strand.commands.read(line)) and self._is_new_failure(line, state):
            self._call(line, state, line.uuid, failed)
        if reply := self._replies.get(line.uuid):
            return self._reply(reply, state)
        # A synthetic reply is the client's own notice, and is never sent to the model.
        if line.message is None or line.kind == "synthetic":
            return state
        self._messages[line.uuid] = {line.uuid: line.message}
        return state._replace(context=Context(state.context, line.message))

    def _is_new_failure(self, line: Line, state: State) -> bool:
        """A stream and its session file report one failure in lines with different uuids. The file is read first."""
        self._failures[state.last] += -1 if line.is_streamed else 1
        return not line.is_streamed or self._failures[state.last] < 0

    def _reply(self, reply: Reply, state: State) -> State:
        first, last = next(iter(reply.lines.values())), next(reversed(reply.lines.values()))
        if after := self._after_reply.get(first.uuid):
            # Already in the context whole, unless the chain has left it.
            return state if state.last is after.last or state.cut is not after.cut else after
        call = self._call(first, state, first.response_id)
        response, call.reply, call.usage = reply.response(), reply.message(), reply.usage()
        call.response, call.model, call.response_id = response, as_text(response.get("model")), first.response_id
        call.request_id = as_text(first.fields.get("requestId"))
        if state.agent.startswith(SUMMARY_AGENT):
            call.writes_summary, self.summary_calls[call] = True, last.time
        if state.cut and not state.cut.model:
            state.cut.model = call.model  # The file starts at that boundary.
        added = {first.uuid: call.reply} | {uuid: line.message for uuid, line in reply.results.items() if line.message}
        self._messages |= dict.fromkeys([*reply.lines, *reply.results], added)
        after = state._replace(context=state.context.extended(added.values()), last=call)
        self._after_reply[first.uuid] = after
        return after

    def _compact(self, marker: Line, summary: Line | None, state: State) -> State:
        """Without its summary, which may be damaged or not written yet, a boundary still cuts the history."""
        written = [summary.message] if summary and summary.message else []
        # A fork may give its copies new uuids.
        identity = (written[0].key, summary.time) if summary and written and summary.time else None
        if identity in self._after_summary and identity:
            return self._after_summary[identity]._replace(agent=state.agent)
        metadata = boundaries.metadata_of(marker)
        listed = boundaries.kept_lines(metadata, self._parents)
        tail = {uuid: message for line in listed for uuid, message in self._messages.get(line, {}).items()}
        kept = tuple(tail.values())
        if kept:
            # The logical parent may be the last line summarised, above the tail.
            held = set(state.context.messages())
            state = state._replace(context=state.context.extended(message for message in kept if message not in held))
        context = EMPTY.extended([*written, *kept])
        boundary = Boundary(
            kind="summary",
            trigger=as_text(metadata.get("trigger")),
            tokens=as_count(metadata.get("pretokens")),
            kept=kept,
            after=context,
            unresolved=0 if kept else sum(uuid not in self._states for uuid in listed),
            records_attachments=self._records_attachments and not boundaries.predates_attachments(marker),
        )
        call = self._call(marker, state, marker.uuid, boundary)
        call.reply, call.duration_ms = next(iter(written), None), as_count(metadata.get("durationms"))
        call.started_at = marker.time or (summary and summary.time) or call.started_at
        after = State(context, call, call, bool(written) and not boundary.unresolved, state.agent)
        if identity:
            self._after_summary[identity] = after
        return after

    def _call(self, line: Line, state: State, name: str, boundary: Boundary | None = None) -> Call:
        call = Call(
            project=line.record.project,
            origin=line.origin,
            records=(),
            name=name,
            started_at=line.time or (state.last.started_at if state.last else None),
            user=line.record.user,
            context=state.context,
            model=state.last.model if state.last else "",
            reconstructed=True,
            agent=state.agent,
            names_parent=True,
            follows=state.last.name if state.last else "",
            complete=state.complete and not line.is_streamed,
            boundary=boundary,
        )
        self.calls.append(call)
        self._made[line.uuid] = call
        return call


def _is_on_chain(line: Line) -> bool:
    """Progress lines hang off the side of the chain, so a missing parent is never looked for there."""
    return line.message is not None or line.kind.endswith("compact_boundary")
