"""Walks a session's lines and works out the context at each, and from that its calls and boundaries."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from compactview.history.calls import Boundary, Call
from compactview.history.contexts import EMPTY, Context
from compactview.history.messages import Message
from compactview.history.records import Record
from compactview.history.values import Json, as_count, as_dict, as_text
from compactview.sources.transcripts import commands, summary_costs
from compactview.sources.transcripts.lines import Line, compact_metadata, related_files
from compactview.sources.transcripts.replies import Reply, gather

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
    # A boundary line whose summary is still to come.
    boundary: Line | None = None
    # A `/compact` command, and an attempt, that no reply has followed yet.
    instructions: str | None = None
    attempt: Call | None = None


@dataclass
class Turn:
    """What an SDK stream's next `result` line covers."""

    earlier_result: Json = field(default_factory=dict)
    boundaries: list[Call] = field(default_factory=list)
    has_subagents: bool = False


def calls(records: Iterable[Record]) -> Iterator[Call]:
    for files in related_files(records):
        replay = Replay(gather(chain.from_iterable(files)))
        for lines in files:
            replay.read(lines)
        summary_costs.name_writers(replay.calls)
        sequences = tuple(sorted({line.record.sequence for lines in files for line in lines}))
        sessions = tuple(sorted({lines[0].session for lines in files}))
        for call in replay.calls:
            call.records, call.sessions = sequences, sessions
        yield from replay.calls


class Replay:
    def __init__(self, replies: dict[str, Reply]) -> None:
        self.calls: list[Call] = []
        self._replies = replies
        self._states: dict[str, State] = {}
        self._parents: dict[str, str] = {}
        # Each line's message as contexts hold it: for a reply, all its lines in one.
        self._messages: dict[str, Message] = {}
        self._after_reply: dict[str, State] = {}
        self._records_attachments = False

    def read(self, lines: list[Line]) -> None:
        strands: dict[str, Strand] = {}
        turn = Turn()
        self._records_attachments = any(line.kind == "attachment" for line in lines)
        for line in lines:
            if not line.fields.get("uuid") and not line.message and line.is_streamed and not _is_event(line):
                continue
            known = self._states.get(line.uuid)
            agent = known.agent if known else self._agent(line)
            strand = strands.get(agent) or strands.setdefault(agent, Strand(State(complete=False, agent=agent)))
            if known is not None:
                # A fork's copy moves its strand along. A file that repeats itself must not move it back over a cut.
                if strand.state.cut is None or self._follows_cut(known, strand.state.cut):
                    strand.state = known
                continue
            count = len(self.calls)
            state = self._advance(line, self._start(line, strand), strand)
            self._states[line.uuid] = state
            self._parents[line.uuid] = as_text(line.fields.get("parentUuid"))
            # Progress lines hang off the side of the chain, so a missing parent is never looked for there.
            if line.message or len(self.calls) > count or line.kind == "compact_boundary":
                strand.state = state
            turn = self._account(line, turn, self.calls[count:])

    def _follows_cut(self, state: State, cut: Call) -> bool:
        return state.cut is not None and self.calls.index(state.cut) >= self.calls.index(cut)

    def _agent(self, line: Line) -> str:
        parent = self._states.get(as_text(line.fields.get("parentUuid")))
        if named := as_text(line.either("agentId", "parent_tool_use_id")):
            return named
        if line.kind == "progress" or line.fields.get("isSidechain"):
            return parent.agent if parent else "" if line.kind == "progress" else line.uuid[:8]
        return ""

    def _start(self, line: Line, strand: Strand) -> State:
        """The state that a line continues."""
        opens = line.kind == "compact_boundary" or line.fields.get("isCompactSummary")
        named = line.either("logicalParentUuid", "logical_parent_uuid") if opens else line.fields.get("parentUuid")
        parent = self._states.get(as_text(named))
        if parent is not None and parent.agent == strand.state.agent:
            # The line after a summary may name the kept tail, above the boundary, as its parent.
            return parent if strand.state.cut in (None, parent.cut) else strand.state
        if opens or line.is_streamed:
            return strand.state
        if named:
            return strand.state._replace(complete=False)
        return State(agent=strand.state.agent, cut=strand.state.cut)

    def _advance(self, line: Line, state: State, strand: Strand) -> State:
        if line.kind == "compact_boundary":
            strand.boundary = line
            return state
        if line.kind == "user" and (strand.boundary or line.fields.get("isCompactSummary")):
            return self._compact(line, state, strand)
        if line.kind == "microcompact_boundary":
            metadata = as_dict(line.fields.get("microcompactMetadata"))
            cleared = Boundary(kind="clearing", cleared=frozenset(_texts(metadata.get("compactedToolIds"))))
            return state._replace(last=self._call(line, state, line.uuid, cleared))
        if reply := self._replies.get(line.uuid):
            strand.instructions = strand.attempt = None
            return self._reply(reply, state)
        self._note_command(line, state, strand)
        # A synthetic reply is the client's own notice, and is never sent to the model.
        if line.message is None or line.kind == "synthetic":
            return state
        self._messages[line.uuid] = line.message
        return state._replace(context=Context(state.context, line.message))

    def _reply(self, reply: Reply, state: State) -> State:
        first = next(iter(reply.lines.values()))
        if after := self._after_reply.get(first.uuid):
            # Already in the context whole, unless the chain has left it.
            return state if state.last is after.last or state.cut is not after.cut else after
        call = self._call(first, state, first.response_id)
        response, call.reply, call.usage = reply.response(), reply.message(), reply.usage()
        call.response, call.model, call.response_id = response, as_text(response.get("model")), first.response_id
        call.request_id = as_text(first.fields.get("requestId"))
        call.writes_summary = state.agent.startswith(SUMMARY_AGENT)
        results = {uuid: line.message for uuid, line in reply.results.items() if line.message}
        self._messages |= dict.fromkeys(reply.lines, call.reply) | results
        after = state._replace(context=state.context.extended([call.reply, *results.values()]), last=call)
        self._after_reply[first.uuid] = after
        return after

    def _compact(self, summary: Line, state: State, strand: Strand) -> State:
        assert summary.message
        marker, strand.boundary = strand.boundary or summary, None
        metadata = compact_metadata(marker)
        listed = self._tail(metadata)
        held = set(state.context.messages()) if listed else set()
        kept = tuple(dict.fromkeys(self._messages[uuid] for uuid in listed if self._messages.get(uuid) in held))
        after = EMPTY.extended([summary.message, *kept])
        boundary = Boundary(
            kind="summary",
            trigger=as_text(metadata.get("trigger")),
            instructions=strand.instructions or "",
            tokens=as_count(metadata.get("pretokens")),
            kept=kept,
            after=after,
            unresolved=0 if kept else len(listed),
            records_attachments=self._records_attachments,
        )
        call = strand.attempt = self._call(marker, state, marker.uuid, boundary)
        call.reply, call.duration_ms = summary.message, as_count(metadata.get("durationms"))
        call.started_at = marker.time or summary.time or call.started_at
        strand.instructions = None
        self._messages[summary.uuid] = summary.message
        return State(after, call, call, not summary.is_streamed, state.agent)

    def _tail(self, metadata: Json) -> list[str]:
        if listed := _texts(as_dict(metadata.get("preservedmessages")).get("uuids")):
            return listed
        segment = as_dict(metadata.get("preservedsegment"))
        head, walked = as_text(segment.get("headuuid")), {as_text(segment.get("tailuuid")): None}
        while (last := next(reversed(walked))) != head and self._parents.get(last, last) not in ("", *walked):
            walked[self._parents[last]] = None
        # A walk that misses the head would keep the whole history.
        return [uuid for uuid in (reversed(walked) if head in walked else (head, next(iter(walked)))) if uuid]

    def _note_command(self, line: Line, state: State, strand: Strand) -> None:
        attempt = strand.attempt.boundary if strand.attempt else None
        if (instructions := commands.instructions(line)) is not None:
            # The command is written after the boundary that it made, but before a failure.
            if attempt and attempt.trigger == "manual" and attempt.kind == "summary":
                attempt.instructions = instructions or attempt.instructions
            else:
                strand.instructions = instructions
            strand.attempt = None
        elif (error := commands.failure(line, after_command=strand.instructions is not None)) is not None:
            # A stream can report one failure twice.
            if not (attempt and attempt.kind == "failure"):
                trigger = "" if strand.instructions is None else "manual"
                failed = Boundary(kind="failure", trigger=trigger, instructions=strand.instructions or "", error=error)
                strand.attempt, strand.instructions = self._call(line, state, line.uuid, failed), None
        elif line.kind == "result":
            strand.attempt = None
        elif line.message and line.message.text.startswith("<command-"):
            strand.instructions = None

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
            agent=state.agent,
            follows=state.last.name if state.last else "",
            complete=state.complete and not line.is_streamed,
            boundary=boundary,
        )
        self.calls.append(call)
        return call

    @staticmethod
    def _account(line: Line, turn: Turn, made: list[Call]) -> Turn:
        if line.kind != "result":
            turn.boundaries += [call for call in made if call.boundary and call.boundary.kind == "summary"]
            turn.has_subagents |= any(call.agent for call in made)
            return turn
        # The remainder cannot be shared out between several summaries, or told from what subagents used.
        if len(turn.boundaries) == 1 and not turn.has_subagents:
            (call,) = turn.boundaries
            call.usage = summary_costs.remainder(line.fields, turn.earlier_result, call.model)
        return Turn(line.fields)


def _is_event(line: Line) -> bool:
    return line.kind in ("result", "status", "compact_boundary")


def _texts(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
